#pragma once

#include "launch/call.h"

namespace torchnpu_sim::plan {

/// Of a product, a convolution or attention that has succeeded, and 0 for any other call. As in
/// torch's FlopCounterMode, a multiplication and an addition are two, and a mask saves nothing.
double flops_of(const Call& call, const Stack& results);

} // namespace torchnpu_sim::plan
