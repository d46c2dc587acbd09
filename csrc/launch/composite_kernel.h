#pragma once

#include "launch/pipeline.h"

namespace torchnpu_sim {

/// Runs the kernel that torch has for `key` on the npu tensors themselves. It must touch their
/// values only through other operators, which come through the pipeline in their turn.
torch::CppFunction composite_kernel(Route route, TensorKind kind, c10::DispatchKey key);

} // namespace torchnpu_sim
