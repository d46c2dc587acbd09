// What an operator would return, without computing it.
#pragma once

#include <c10/macros/Export.h>

#include <optional>
#include <vector>

#include "launch/operator_plan.h"

namespace torchnpu_sim {

struct MetaResults {
  Stack results;                        // meta tensors
  std::vector<std::size_t> allocations; // the bytes of each that is new, or has grown
};

/// Asks the Meta kernel, which is often Python. Unset if there is none, if it refuses the
/// arguments, or if a shape depends on the data.
C10_EXPORT std::optional<MetaResults> meta_results(
    const c10::OperatorHandle& op, const OperatorPlan& plan, Arguments arguments);

} // namespace torchnpu_sim
