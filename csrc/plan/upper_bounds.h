#pragma once

#include "launch/blank_results.h"

namespace torchnpu_sim::plan {

/// For the operators whose shapes depend on values, where Meta cannot tell. A mask that has values
/// is counted, and hollow memory gives the largest result that it could. Null for other operators.
std::shared_ptr<const Prediction> predict_upper_bound(const Call& call);

} // namespace torchnpu_sim::plan
