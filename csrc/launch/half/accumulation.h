// Note [Half precision]
// A chip's products, convolutions and attention accumulate in float32 and round once. Computing
// them so is also many times quicker than the CPU's 16-bit kernels, unless the host has
// instructions for those. The float32 copies are made a part at a time, to bound their size.
#pragma once

#include "launch/operator_plan.h"

namespace torchnpu_sim {

/// Replaces the arguments in `stack`, which are on the CPU, with the results. Returns false, having
/// changed nothing, where the CPU's own kernel should run: for other dtypes, where it is as exact
/// and quicker, and for bad arguments, which it will name.
bool accumulate_in_float32(const c10::OperatorHandle& op, const OperatorPlan& plan, Stack& stack);

} // namespace torchnpu_sim
