// Dropout. A chip keeps a bit of the mask for each element, and so does a plain eager call here.
// torch's formulas for forward mode, vmap and tensor subclasses need a bool mask, so those get one.

#include <ATen/SavedTensorHooks.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/native_dropout_backward.h>
#include <ATen/ops/ones_like.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torchnpu_sim/launch.h>

#include "launch/handwritten_kernel.h"

namespace torchnpu_sim {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr std::int64_t kBitsInBlock = 128;

std::int64_t mask_bytes(std::int64_t elements) {
  return (elements + kBitsInBlock - 1) / kBitsInBlock * (kBitsInBlock / 8);
}

/// The first element has the lowest bit.
void pack(const at::Tensor& keeps, std::span<std::uint8_t> bits) {
  const std::span flags(keeps.const_data_ptr<bool>(), keeps.numel());
  std::ranges::fill(bits, 0);
  for (std::size_t i = 0; i < flags.size(); ++i) {
    bits[i / 8] |= static_cast<unsigned>(flags[i]) << i % 8;
  }
}

at::Tensor unpacked(const at::Tensor& mask, at::IntArrayRef sizes) {
  const at::Tensor dense = mask.contiguous();
  const auto* bits = dense.const_data_ptr<std::uint8_t>();
  at::Tensor keeps = at::empty(sizes, at::kBool);
  const std::span flags(keeps.mutable_data_ptr<bool>(), keeps.numel());
  for (std::size_t i = 0; i < flags.size(); ++i) {
    flags[i] = (static_cast<unsigned>(bits[i / 8]) >> i % 8 & 1U) != 0;
  }
  return keeps;
}

/// The CPU's kernel would draw from the CPU's generator.
std::tuple<at::Tensor, at::Tensor> dropout_with_bools(
    const at::Tensor& input, double p, std::optional<bool> train) {
  TORCH_CHECK(0 <= p && p <= 1, "dropout probability has to be between 0 and 1, but got ", p);
  const SkipRules judged_already;
  const at::TensorOptions mask_options = input.options().dtype(at::kBool);
  if (!train.value_or(true)) {
    return {input.clone(), at::ones_like(input, mask_options)};
  }
  at::Tensor mask =
      at::empty_like(input, mask_options, at::MemoryFormat::Contiguous).bernoulli_(1 - p);
  return {input.mul(mask).mul_(p == 1 ? 0 : 1 / (1 - p)), mask};
}

/// Draws the same mask.
std::tuple<at::Tensor, at::Tensor> dropout_with_bits(
    const at::Tensor& input, double p, std::optional<bool> /*train*/) {
  const at::Tensor result = empty(input.sizes(), input.options());
  const at::Tensor mask = empty({mask_bytes(input.numel())}, input.options().dtype(at::kByte));
  Launch launch("aten::native_dropout", input.device());
  const at::Tensor keeps =
      at::empty(input.sizes(), at::kBool).bernoulli_(1 - p, launch.generator());
  pack(keeps, launch.write<std::uint8_t>(mask));
  at::Tensor values = launch.output(result);
  at::mul_out(values, launch.input(input), keeps).mul_(1 / (1 - p));
  return {result, mask};
}

std::tuple<at::Tensor, at::Tensor> dropout_with_bits_meta(
    const at::Tensor& input, double /*p*/, std::optional<bool> /*train*/) {
  return {input.new_empty(input.sizes()), input.new_empty({mask_bytes(input.numel())}, at::kByte)};
}

at::Tensor dropout_backward(const at::Tensor& grad, const at::Tensor& mask, double scale) {
  const bool holds_bits = mask.scalar_type() == at::kByte && mask.dim() == 1 &&
                          mask.numel() == mask_bytes(grad.numel()) &&
                          (follows_a_real_chip() || mask.sizes() != grad.sizes());
  if (!holds_bits) {
    const SkipRules judged_already;
    return grad.mul(mask).mul(scale);
  }
  const at::Tensor result = empty(grad.sizes(), grad.options());
  Launch launch("aten::native_dropout_backward", grad.device());
  at::Tensor values = launch.output(result);
  at::mul_out(values, launch.input(grad), unpacked(launch.input(mask), grad.sizes())).mul_(scale);
  return result;
}

const c10::OperatorHandle& dropout_operator() {
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::native_dropout", "");
  return op;
}

/// Linear in its first argument, and so its own gradient.
struct DropoutGradient : torch::autograd::Function<DropoutGradient> {
  static constexpr bool is_traceable = true;

  static at::Tensor forward(
      AutogradContext* ctx, const at::Tensor& grad, const at::Tensor& mask, double scale) {
    keep(ctx, mask, scale);
    return at::native_dropout_backward(grad, mask, scale);
  }
  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    return {of(ctx, grads[0]), {}, {}};
  }

  static void keep(AutogradContext* ctx, const at::Tensor& mask, double scale) {
    ctx->save_for_backward({mask});
    ctx->saved_data["scale"] = scale;
  }
  static at::Tensor of(AutogradContext* ctx, const at::Tensor& grad) {
    const at::Tensor mask = ctx->get_saved_variables()[0];
    const double scale = ctx->saved_data["scale"].toDouble();
    return at::GradMode::is_enabled() ? apply(grad, mask, scale)
                                      : at::native_dropout_backward(grad, mask, scale);
  }
};

struct Dropout : torch::autograd::Function<Dropout> {
  static constexpr bool is_traceable = true;

  static variable_list forward(AutogradContext* ctx, const at::Tensor& input, double p) {
    static const auto* const kernel = [] {
      using c10::KernelFunction;
      auto* made = new HandwrittenKernel(
          KernelFunction::makeFromUnboxedFunction(TORCH_FN(dropout_with_bits)));
      made->own_meta = KernelFunction::makeFromUnboxedFunction(TORCH_FN(dropout_with_bits_meta));
      return made;
    }();
    const Stack results = kernel->run(
        dropout_operator(),
        c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
        Stack{input, p, true});
    DropoutGradient::keep(ctx, results[1].toTensor(), 1 / (1 - p));
    ctx->set_materialize_grads(false);
    return {results[0].toTensor(), results[1].toTensor()};
  }
  static variable_list backward(AutogradContext* ctx, const variable_list& grads) {
    return {grads[0].defined() ? DropoutGradient::of(ctx, grads[0]) : at::Tensor(), {}};
  }
};

// A transform calls the operator again on the bare tensors, and that call must not look plain.
thread_local constinit bool expects_bools = false;

/// No subclass, mode, transform, trace or tangent is involved. Nor is a checkpoint, which must save
/// the same mask when it recomputes, with or without a mode.
bool is_plain_eager(const at::Tensor& input) {
  using c10::DispatchKey;
  constexpr c10::DispatchKeySet kOrdinary(
      {DispatchKey::PrivateUse1,
       DispatchKey::AutogradPrivateUse1,
       DispatchKey::AutocastPrivateUse1,
       DispatchKey::ADInplaceOrView,
       DispatchKey::BackendSelect});
  return !expects_bools && !at::SavedTensorDefaultHooks::get_hooks().has_value() &&
         kOrdinary.isSupersetOf(
             input.key_set() | c10::impl::tls_local_dispatch_key_set().included_) &&
         !input._fw_grad(0).defined();
}

std::tuple<at::Tensor, at::Tensor> record_dropout(
    c10::DispatchKeySet keys, const at::Tensor& input, double p, std::optional<bool> train) {
  if (0 < p && p < 1 && train.value_or(true) && input.is_floating_point() &&
      is_plain_eager(input) && follows_a_real_chip()) {
    const variable_list results = Dropout::apply(input, p);
    return {results[0], results[1]};
  }
  const auto restore =
      c10::make_scope_exit([outer = std::exchange(expects_bools, true)] { expects_bools = outer; });
  Stack stack{input, p, train};
  static const c10::SafeKernelFunction torchs =
      dropout_operator().getComputedKernelForDispatchKey(c10::DispatchKey::AutogradCPU);
  torchs.callBoxed(dropout_operator(), keys, &stack);
  return {stack[0].toTensor(), stack[1].toTensor()};
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("native_dropout", launched(TORCH_FN(dropout_with_bools)));
  m.impl("native_dropout_backward", launched(TORCH_FN(dropout_backward)));
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  m.impl("native_dropout", TORCH_FN(record_dropout));
}

} // namespace
} // namespace torchnpu_sim
