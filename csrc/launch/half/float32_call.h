// Runs a 16-bit call of a CPU kernel on float32 copies of its operands, and rounds once.
#pragma once

#include "launch/operator_plan.h"

namespace torchnpu_sim {

inline bool is_16_bit_float(at::ScalarType dtype) {
  return dtype == at::kHalf || dtype == at::kBFloat16;
}

/// An uninitialised float32 CPU tensor that the device does not hear of, and that cannot grow.
/// Large ones reuse pages, since fresh ones would cost more than the arithmetic.
at::Tensor float32_scratch(at::IntArrayRef sizes, at::IntArrayRef strides);
/// A copy in such a tensor, with its axes in the same order.
at::Tensor widened(const at::Tensor& tensor);

/// Replaces the arguments in `stack`, which are on the CPU, with the results. Written operands are
/// rounded back to `narrow`, but new results are still float32.
void call_in_float32(
    const c10::OperatorHandle& op, const OperatorPlan& plan, at::ScalarType narrow, Stack& stack);

/// Rounds the float32 results, apart from those that the 16-bit kernel also gives in float32.
void round_results(const c10::OperatorHandle& op, at::ScalarType narrow, Stack& results);

} // namespace torchnpu_sim
