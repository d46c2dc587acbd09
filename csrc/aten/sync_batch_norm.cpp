// The steps of SyncBatchNorm, which torch leaves to each accelerator. Axis 1 holds the channels,
// and statistics are computed in at least float32.

#include <ATen/OpMathType.h>
#include <torch/library.h>
#include <torchnpu_sim/launch.h>
#include <torchnpu_sim/registration.h>

#include "aten/optional_tensor.h"
#include "aten/out_argument.h"

namespace torchnpu_sim {
namespace {

using at::Tensor;

/// The operands of one step on the host, shaped to broadcast against (batch, channels, rest).
class Step {
 public:
  Step(const char* name, const Tensor& input)
      : launch(name, input.device()), input_(input), dtype_(at::toOpMathType(input.scalar_type())) {
    TORCH_CHECK(
        input.dim() >= 2, name, ": expected (batch, channels, ...), but got ", input.sizes());
    TORCH_CHECK(
        input.is_floating_point(), name, ": expected floating point, but got ", input.dtype());
  }

  Tensor widened(const Tensor& tensor) { return launch.input(tensor).to(dtype_); }
  Tensor batch(const Tensor& tensor) { return widened(tensor).unsqueeze(-1).flatten(2); }
  Tensor per_channel(const Tensor& tensor) { return widened(tensor).view({input_.size(1), 1}); }
  Tensor scale(const Tensor& invstd, const OptionalTensor& weight) {
    return is_given(weight) ? per_channel(invstd).mul(per_channel(*weight)) : per_channel(invstd);
  }
  Tensor like_input(const Tensor& result) {
    return launch.adopt(result.reshape(input_.sizes()).to(input_.scalar_type()));
  }

  Launch launch;

 private:
  const Tensor& input_;
  at::ScalarType dtype_;
};

constexpr std::array<std::int64_t, 2> kBatchAndRest{0, 2};

std::tuple<Tensor, Tensor> stats(const Tensor& input, double eps) {
  Step step("aten::batch_norm_stats", input);
  const Tensor x = step.batch(input);
  return {
      step.launch.adopt(x.mean(kBatchAndRest)),
      step.launch.adopt(x.var(kBatchAndRest, /*unbiased=*/false).add_(eps).rsqrt_())};
}

/// `mean` and `invstd` have a row for each rank, which saw `counts` values in each channel.
std::tuple<Tensor, Tensor> gather_stats(
    const Tensor& input,
    const Tensor& mean,
    const Tensor& invstd,
    const OptionalTensor& running_mean,
    const OptionalTensor& running_var,
    double momentum,
    double eps,
    const Tensor& counts) {
  Step step("aten::batch_norm_gather_stats_with_counts", input);
  const Tensor means = step.widened(mean);
  const Tensor total = step.widened(counts).sum();
  const Tensor shares = step.widened(counts).div(total).view({-1, 1});
  const Tensor overall_mean = means.mul(shares).sum(0);
  const Tensor variances = step.widened(invstd).pow(-2).sub_(eps);
  const Tensor variance = variances.add(means.sub(overall_mean).square_()).mul_(shares).sum(0);
  const auto update = [&](const OptionalTensor& running, const Tensor& value) {
    if (is_given(running)) {
      step.launch.output(*running).mul_(1 - momentum).add_(value, momentum);
    }
  };
  update(running_mean, overall_mean);
  update(running_var, variance.mul(total).div_(total.sub(1)));
  const bool is_half = input.scalar_type() == at::kHalf && mean.scalar_type() == at::kHalf;
  const at::ScalarType dtype = is_half ? at::kHalf : overall_mean.scalar_type();
  return {
      step.launch.adopt(overall_mean.to(dtype)),
      step.launch.adopt(variance.add(eps).rsqrt_().to(dtype))};
}

Tensor normalize(
    const Tensor& input,
    const OptionalTensor& weight,
    const OptionalTensor& bias,
    const Tensor& mean,
    const Tensor& invstd,
    double /*eps*/) {
  Step step("aten::batch_norm_elemt", input);
  const Tensor result =
      step.batch(input).sub(step.per_channel(mean)).mul_(step.scale(invstd, weight));
  return step.like_input(is_given(bias) ? result.add_(step.per_channel(*bias)) : result);
}

Tensor& normalize_out(
    const Tensor& input,
    const OptionalTensor& weight,
    const OptionalTensor& bias,
    const Tensor& mean,
    const Tensor& invstd,
    double eps,
    Tensor& out) {
  const Tensor result = normalize(input, weight, bias, mean, invstd, eps);
  return copy_to_out("aten::batch_norm_elemt", result, out);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> backward_reduce(
    const Tensor& grad_out,
    const Tensor& input,
    const Tensor& mean,
    const Tensor& invstd,
    const OptionalTensor& weight,
    bool input_g,
    bool weight_g,
    bool bias_g) {
  Step step("aten::batch_norm_backward_reduce", input);
  const Tensor grad = step.batch(grad_out);
  const Tensor sum_dy = grad.sum(kBatchAndRest);
  const Tensor sum_dy_xmu =
      step.batch(input).sub(step.per_channel(mean)).mul_(grad).sum(kBatchAndRest);
  const at::ScalarType weight_dtype = (is_given(weight) ? *weight : sum_dy).scalar_type();
  const auto result = [&](bool wanted, const Tensor& value, at::ScalarType dtype) {
    return wanted ? step.launch.adopt(value.to(dtype, /*non_blocking=*/false, /*copy=*/true))
                  : Tensor();
  };
  return {
      result(input_g, sum_dy, sum_dy.scalar_type()),
      result(input_g, sum_dy_xmu, sum_dy.scalar_type()),
      result(weight_g, sum_dy_xmu.mul(step.widened(invstd)), weight_dtype),
      result(bias_g, sum_dy, weight_dtype)};
}

Tensor backward_input(
    const Tensor& grad_out,
    const Tensor& input,
    const Tensor& mean,
    const Tensor& invstd,
    const OptionalTensor& weight,
    const Tensor& sum_dy,
    const Tensor& sum_dy_xmu,
    const Tensor& count) {
  Step step("aten::batch_norm_backward_elemt", input);
  const Tensor total = step.widened(count).sum();
  const Tensor slope =
      step.per_channel(invstd).square().mul_(step.per_channel(sum_dy_xmu)).div_(total);
  const Tensor explained = step.batch(input)
                               .sub(step.per_channel(mean))
                               .mul_(slope)
                               .add_(step.per_channel(sum_dy).div(total));
  return step.like_input(step.batch(grad_out).sub(explained).mul_(step.scale(invstd, weight)));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("batch_norm_stats", launched(TORCH_FN(stats)));
  m.impl("batch_norm_gather_stats_with_counts", launched(TORCH_FN(gather_stats)));
  m.impl("batch_norm_elemt", launched(TORCH_FN(normalize)));
  m.impl("batch_norm_elemt.out", launched(TORCH_FN(normalize_out)));
  m.impl("batch_norm_backward_reduce", launched(TORCH_FN(backward_reduce)));
  m.impl("batch_norm_backward_elemt", launched(TORCH_FN(backward_input)));
}

} // namespace
} // namespace torchnpu_sim
