// softcap(x, cap) = cap * tanh(x / cap), which keeps attention scores or logits within +-cap.

#include <ATen/Dispatch.h>
#include <torchnpu_sim/launch.h>

#include <cmath>

#include "op_plugin/OpApiInterface.h"

namespace op_api {

// A kernel that loops over device memory.
at::Tensor softcap(const at::Tensor& self, double cap) {
  TORCH_CHECK(cap > 0 && std::isfinite(cap), "softcap: cap must be positive, but got ", cap);
  const at::Tensor input = self.contiguous();
  at::Tensor result = torchnpu_sim::empty(self.sizes(), self.options());

  torchnpu_sim::Launch launch("aclnnSoftcap", self.device());
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, self.scalar_type(), "softcap", [&] {
    const std::span<const scalar_t> from = launch.read<scalar_t>(input);
    const std::span<scalar_t> to = launch.write<scalar_t>(result);
    for (std::size_t i = 0; i < to.size(); ++i) {
      to[i] = static_cast<scalar_t>(cap * std::tanh(static_cast<double>(from[i]) / cap));
    }
  });
  return result;
}

// A kernel that computes with ATen, on CPU tensors over the same memory.
at::Tensor softcap_backward(const at::Tensor& grad, const at::Tensor& result, double cap) {
  TORCH_CHECK(grad.sizes() == result.sizes(), "softcap_backward: grad and result differ in shape");
  at::Tensor grad_input = torchnpu_sim::empty(result.sizes(), result.options());

  torchnpu_sim::Launch launch("aclnnSoftcapBackward", result.device());
  const at::Tensor slope = launch.input(result).div(cap).square().neg().add(1);
  launch.output(grad_input).copy_(launch.input(grad).mul(slope));
  return grad_input;
}

} // namespace op_api
