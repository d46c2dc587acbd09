#pragma once

#include "launch/operator_plan.h"

namespace torchnpu_sim {

/// As `call_in_float32` and `round_results`, with 16 MiB of float32 copies for each thread. A
/// larger convolution goes a few samples at a time, and attention a few samples or heads, though
/// never less than one sample, or one head for each thread. Returns false, having changed nothing,
/// for a larger call that cannot be divided.
bool call_in_parts(
    const c10::OperatorHandle& op, const OperatorPlan& plan, at::ScalarType narrow, Stack& stack);

} // namespace torchnpu_sim
