// Computes an operator as torch's CPU kernel, on the aliases of its npu tensors.
#pragma once

#include "launch/pipeline.h"

namespace torchnpu_sim {

torch::CppFunction aliased_kernel(const c10::OperatorHandle& op, TensorKind kind);

/// The same for whichever operators have no kernel of their own, third-party ones among them.
torch::CppFunction aliased_fallback(TensorKind kind);

} // namespace torchnpu_sim
