// Where torch.nn asks an accelerator for something that the CPU has no ready kernel for.

#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_fused_sdp_choice_native.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <torch/library.h>
#include <torchnpu_sim/registration.h>

#include "aten/optional_tensor.h"
#include "aten/out_argument.h"
#include "rules/chip_rules.h"

// The choice looks only at shapes, dtypes and flags. Its flash kernel then runs on aliases.
namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(_fused_sdp_choice_stub, &_fused_sdp_choice_cpp)
} // namespace at::native

namespace torchnpu_sim {
namespace {

at::Tensor masked_scale(const at::Tensor& input, const at::Tensor& mask, double scale) {
  TORCH_CHECK(
      input.is_floating_point() && mask.scalar_type() == at::kByte,
      c10::str("aten::_masked_scale: expected floating point and a uint8 mask, but got "),
      c10::str(input.scalar_type(), " and ", mask.scalar_type()));
  const SkipRules judged_already;
  return input.mul(mask).mul_(scale);
}

at::Tensor depthwise(
    const at::Tensor& input,
    const at::Tensor& weight,
    at::IntArrayRef /*kernel_size*/,
    const OptionalTensor& bias,
    at::IntArrayRef stride,
    at::IntArrayRef padding,
    at::IntArrayRef dilation) {
  TORCH_CHECK(
      input.dim() == 4, "aten::_conv_depthwise2d: expected (N, C, H, W), but got ", input.sizes());
  const SkipRules judged_already;
  return at::convolution(
      input, weight, bias, stride, padding, dilation, /*transposed=*/false, {0, 0}, input.size(1));
}

at::Tensor& depthwise_out(
    const at::Tensor& input,
    const at::Tensor& weight,
    at::IntArrayRef kernel_size,
    const OptionalTensor& bias,
    at::IntArrayRef stride,
    at::IntArrayRef padding,
    at::IntArrayRef dilation,
    at::Tensor& out) {
  const at::Tensor result = depthwise(input, weight, kernel_size, bias, stride, padding, dilation);
  return copy_to_out("aten::_conv_depthwise2d", result, out);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward(
    const at::Tensor& grad_output,
    const at::Tensor& input,
    const at::Tensor& weight,
    at::IntArrayRef stride,
    at::IntArrayRef padding,
    at::IntArrayRef dilation,
    bool transposed,
    at::IntArrayRef output_padding,
    std::int64_t groups,
    std::array<bool, 3> output_mask) {
  const std::array bias_size{grad_output.size(1)};
  return at::convolution_backward(
      grad_output,
      input,
      weight,
      bias_size,
      stride,
      padding,
      dilation,
      transposed,
      output_padding,
      groups,
      output_mask);
}

// `convolution` runs whole on aliases, so only direct calls reach the overrideable pair.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_masked_scale", launched(TORCH_FN(masked_scale)));
  m.impl("_conv_depthwise2d", launched(TORCH_FN(depthwise)));
  m.impl("_conv_depthwise2d.out", launched(TORCH_FN(depthwise_out)));
  m.impl("convolution_overrideable", TORCH_FN(at::convolution));
  m.impl("convolution_backward_overrideable", TORCH_FN(convolution_backward));
}

} // namespace
} // namespace torchnpu_sim
