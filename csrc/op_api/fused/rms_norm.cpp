// y = x * rstd * gamma, where rstd = 1 / sqrt(mean(x^2) + epsilon) over gamma's axes.

#include "op_api/fused/common.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

using fused::widened;

struct Reduction {
  at::DimVector axes;
  at::DimVector sizes; // of rstd
};

Reduction checked_reduction(fused::Checks check, const at::Tensor& self, const at::Tensor& gamma) {
  check.floating("self", self);
  check.floating("gamma", gamma);
  const std::int64_t first = self.dim() - gamma.dim();
  check.require(
      gamma.dim() > 0 && first >= 0 && self.sizes().slice(first) == gamma.sizes(),
      "gamma must have the shape of the last axes of self, ",
      self.sizes(),
      ", but got ",
      gamma.sizes());
  check.chip_limit(
      gamma.dtype() == self.dtype() || gamma.scalar_type() == at::kFloat,
      "a half-precision gamma with an input of another dtype",
      "gamma in the input's dtype or float32");

  Reduction reduction{.axes = {}, .sizes = at::DimVector(self.sizes())};
  for (std::int64_t axis = first; axis < self.dim(); ++axis) {
    reduction.axes.push_back(axis);
    reduction.sizes[axis] = 1;
  }
  return reduction;
}

} // namespace

std::tuple<at::Tensor, at::Tensor> npu_rms_norm(
    const at::Tensor& self, const at::Tensor& gamma, double epsilon) {
  const fused::Checks check{"npu::npu_rms_norm"};
  const auto [axes, sizes] = checked_reduction(check, self, gamma);
  check.chip_limit(epsilon >= 0, "a negative epsilon", "0 or more");
  const at::Tensor y = fused::empty_like(self);
  const at::Tensor rstd = torchnpu_sim::empty(sizes, self.options().dtype(fused::wide_dtype(self)));

  torchnpu_sim::Launch launch("aclnnRmsNorm", self.device());
  const at::Tensor x = widened(launch.input(self));
  at::Tensor scratch = x.mul(x);
  const at::Tensor factor = scratch.mean(axes, /*keepdim=*/true).add_(epsilon).rsqrt_();
  launch.output(rstd).copy_(factor);
  launch.output(y).copy_(scratch.copy_(x).mul_(factor).mul_(widened(launch.input(gamma))));
  return {y, rstd};
}

std::tuple<at::Tensor, at::Tensor> npu_rms_norm_backward(
    const at::Tensor& dy, const at::Tensor& self, const at::Tensor& gamma, const at::Tensor& rstd) {
  const fused::Checks check{"npu::npu_rms_norm_backward"};
  const auto [axes, sizes] = checked_reduction(check, self, gamma);
  check.floating("dy", dy, self.sizes());
  check.floating("rstd", rstd, sizes);
  const at::Tensor dx = fused::empty_like(self);
  const at::Tensor dgamma = fused::empty_like(gamma);

  torchnpu_sim::Launch launch("aclnnRmsNormGrad", self.device());
  const at::Tensor factor = widened(launch.input(rstd));
  const at::Tensor grad = widened(launch.input(dy));
  const at::Tensor normed = widened(launch.input(self)).mul(factor);
  launch.output(dgamma).copy_(grad.mul(normed).sum_to_size(gamma.sizes()));
  const at::Tensor dnormed = grad.mul(widened(launch.input(gamma)));
  const at::Tensor along = dnormed.mul(normed).mean(axes, /*keepdim=*/true);
  launch.output(dx).copy_(dnormed.addcmul_(normed, along, -1).mul_(factor));
  return {dx, dgamma};
}

} // namespace op_api
