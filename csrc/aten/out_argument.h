// The `out=` argument of kernels that are written by hand.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

namespace torchnpu_sim {

inline void prepare_out(
    const char* name, const at::Tensor& out, at::IntArrayRef sizes, at::ScalarType dtype) {
  TORCH_CHECK(
      out.scalar_type() == dtype, name, ": out must be ", dtype, ", but is ", out.scalar_type());
  at::native::resize_output(out, sizes);
}

inline at::Tensor& copy_to_out(const char* name, const at::Tensor& result, at::Tensor& out) {
  prepare_out(name, out, result.sizes(), result.scalar_type());
  return out.copy_(result);
}

} // namespace torchnpu_sim
