#pragma once

#include <ATen/core/Tensor.h>

namespace torchnpu_sim {

/// beta * addend + alpha * (left @ right), for two matrices or two batches, on the CPU.
struct MatrixProduct {
  at::Tensor left;
  at::Tensor right;
  at::Tensor addend = {}; // may be undefined, and is not read if beta is 0
  at::Scalar beta = 0;
  at::Scalar alpha = 1;

  at::DimVector result_sizes() const;

  /// Accumulates in float32 and rounds once, a tile at a time, with 12 MiB of copies at most.
  /// The shapes must agree and not be empty. `out` may be `addend`, but must not overlap the rest.
  void accumulate_into(const at::Tensor& out) const;
};

} // namespace torchnpu_sim
