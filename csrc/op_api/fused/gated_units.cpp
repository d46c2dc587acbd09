// SwiGLU and GeGLU: one half of the input, activated, multiplies the other.

#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>

#include "op_api/fused/common.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

using fused::widened;

struct Halves {
  at::Tensor gate; // the one that is activated
  at::Tensor linear;

  Halves(const at::Tensor& whole, std::int64_t dim, bool gate_is_left) {
    const std::int64_t size = whole.size(dim) / 2;
    gate = whole.narrow(dim, gate_is_left ? 0 : size, size);
    linear = whole.narrow(dim, gate_is_left ? size : 0, size);
  }
};

at::DimVector halved_sizes(fused::Checks check, const at::Tensor& self, std::int64_t dim) {
  check.floating("self", self);
  check.require(
      -self.dim() <= dim && dim < self.dim(),
      "dim ",
      dim,
      " is out of range for a tensor of rank ",
      self.dim());
  check.require(
      self.size(dim) % 2 == 0, "the size of dim ", dim, " must be even, but got ", self.size(dim));
  at::DimVector sizes(self.sizes());
  sizes[c10::maybe_wrap_dim(dim, self.dim())] /= 2;
  return sizes;
}

const char* gelu_form(fused::Checks check, std::int64_t approximate) {
  check.require(
      approximate == 0 || approximate == 1,
      "approximate must be 0 (erf) or 1 (tanh), but got ",
      approximate);
  return approximate == 0 ? "none" : "tanh";
}

} // namespace

at::Tensor npu_swiglu(const at::Tensor& self, std::int64_t dim) {
  const fused::Checks check{"npu::npu_swiglu"};
  const at::DimVector sizes = halved_sizes(check, self, dim);
  at::Tensor y = torchnpu_sim::empty(sizes, self.options());

  torchnpu_sim::Launch launch("aclnnSwiGlu", self.device());
  const Halves x(widened(launch.input(self)), dim, /*gate_is_left=*/true);
  launch.output(y).copy_(at::silu(x.gate).mul_(x.linear));
  return y;
}

at::Tensor npu_swiglu_backward(
    const at::Tensor& grad_output, const at::Tensor& self, std::int64_t dim) {
  const fused::Checks check{"npu::npu_swiglu_backward"};
  check.floating("grad_output", grad_output, halved_sizes(check, self, dim));
  check.same_dtype("self", self, grad_output);
  at::Tensor result = fused::empty_like(self);

  torchnpu_sim::Launch launch("aclnnSwiGluGrad", self.device());
  const at::Tensor grad = widened(launch.input(grad_output));
  const Halves x(widened(launch.input(self)), dim, /*gate_is_left=*/true);
  const Halves dx(launch.output(result), dim, /*gate_is_left=*/true);
  dx.gate.copy_(at::silu_backward(grad.mul(x.linear), x.gate));
  dx.linear.copy_(at::silu(x.gate).mul_(grad));
  return result;
}

std::tuple<at::Tensor, at::Tensor> npu_geglu(
    const at::Tensor& self, std::int64_t dim, std::int64_t approximate, bool activate_left) {
  const fused::Checks check{"npu::npu_geglu"};
  const at::DimVector sizes = halved_sizes(check, self, dim);
  const char* form = gelu_form(check, approximate);
  const at::Tensor y = torchnpu_sim::empty(sizes, self.options());
  const at::Tensor gelu = fused::empty_like(y);

  torchnpu_sim::Launch launch("aclnnGeGluV3", self.device());
  const Halves x(widened(launch.input(self)), dim, activate_left);
  const at::Tensor activated = at::gelu(x.gate, form);
  launch.output(gelu).copy_(activated);
  launch.output(y).copy_(activated.mul_(x.linear));
  return {y, gelu};
}

at::Tensor npu_geglu_grad(
    const at::Tensor& grad_output,
    const at::Tensor& self,
    const at::Tensor& gelu,
    std::int64_t dim,
    std::int64_t approximate,
    bool activate_left) {
  const fused::Checks check{"npu::npu_geglu_grad"};
  check.floating("grad_output", grad_output, halved_sizes(check, self, dim));
  check.floating("gelu", gelu, grad_output.sizes());
  check.same_dtype("self", self, grad_output);
  const char* form = gelu_form(check, approximate);
  at::Tensor result = fused::empty_like(self);

  torchnpu_sim::Launch launch("aclnnGeGluV3Backward", self.device());
  const at::Tensor grad = widened(launch.input(grad_output));
  const Halves x(widened(launch.input(self)), dim, activate_left);
  const Halves dx(launch.output(result), dim, activate_left);
  dx.gate.copy_(at::gelu_backward(grad.mul(x.linear), x.gate, form));
  dx.linear.copy_(grad.mul(launch.input(gelu)));
  return result;
}

} // namespace op_api
