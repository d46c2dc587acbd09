// Runs an operator on npu tensors as torch's CPU kernel on their aliases.
#pragma once

#include <torch/library.h>

#include "rules/chip_rules.h"

namespace torchnpu_sim {

/// A kernel for one operator. `route` names the kind of tensor that it is registered for.
torch::CppFunction aliased_kernel(const c10::OperatorHandle& op, OperatorRules::Route route);

/// The same for whichever operators have no kernel of their own, third-party ones among them.
torch::CppFunction aliased_fallback(OperatorRules::Route route);

/// The key of torch's kernels for that kind of tensor, from the key that the call arrived at.
c10::DispatchKey cpu_key_of(c10::DispatchKeySet keys);

} // namespace torchnpu_sim
