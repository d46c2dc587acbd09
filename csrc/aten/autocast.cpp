#include "aten/autocast.h"

#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "device/device.h"
#include "launch/tensor_arguments.h"
#include "rules/operator_facts.h"

namespace torchnpu_sim {
namespace {

using c10::DispatchKey;
using Policy = facts::AutocastPolicy;

/// torch's casting policies, boxed, so that the lists can be data.
class AutocastKernel final : public c10::OperatorKernel {
 public:
  explicit AutocastKernel(Policy policy) : policy_(policy) {}

  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard once(DispatchKey::AutocastPrivateUse1);
    const std::span<c10::IValue> arguments = std::span(*stack).last(op.schema().arguments().size());
    switch (policy_) {
      case Policy::LowerPrecisionFp:
        cast(arguments, at::autocast::get_autocast_dtype(kNPU));
        break;
      case Policy::Fp32:
        cast(arguments, at::kFloat);
        break;
      case Policy::Promote:
        cast(arguments, widest_dtype(arguments));
        break;
      case Policy::Fp32SetOptDtype:
        if (c10::IValue& dtype = arguments[op.schema().argumentIndexWithName("dtype").value()];
            dtype.isNone() && is_eligible(arguments[0])) {
          dtype = at::kFloat;
        }
        break;
      case Policy::Fp32AppendDtype:
        if (is_eligible(arguments[0])) {
          stack->emplace_back(at::kFloat);
          with_dtype(op).callBoxed(stack);
          return;
        }
        break;
      case Policy::Banned:
        TORCH_CHECK(
            false,
            op.operator_name(),
            " is unsafe to autocast. Leave out the sigmoid and use "
            "binary_cross_entropy_with_logits, or call it outside the autocast region.");
    }
    op.callBoxed(stack);
  }

 private:
  static bool is_eligible(const c10::IValue& value) {
    return at::autocast::is_eligible(value.toTensor(), kNPU);
  }

  static void cast(std::span<c10::IValue> arguments, at::ScalarType dtype) {
    for (c10::IValue& value : arguments) {
      if (value.isTensor() || value.isTensorList()) {
        value = map_tensors(value, [&](const at::Tensor& tensor) {
          return at::autocast::cached_cast(dtype, tensor, kNPU);
        });
      }
    }
  }

  static at::ScalarType widest_dtype(std::span<c10::IValue> arguments) {
    at::ScalarType dtype = at::autocast::get_autocast_dtype(kNPU);
    for (const c10::IValue& value : arguments) {
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        dtype = at::autocast::prioritize(dtype, tensor, kNPU);
      });
    }
    return dtype;
  }

  /// The overload of `norm` that also takes a dtype.
  static c10::OperatorHandle with_dtype(const c10::OperatorHandle& op) {
    const bool has_dim = op.schema().argumentIndexWithName("dim").has_value();
    return c10::Dispatcher::singleton().findSchemaOrThrow(
        op.operator_name().name.c_str(), has_dim ? "ScalarOpt_dim_dtype" : "ScalarOpt_dtype");
  }

  Policy policy_;
};

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFallthrough());
}

} // namespace

void register_autocast() {
  auto& library = *new torch::Library(
      torch::Library::IMPL, "aten", DispatchKey::AutocastPrivateUse1, __FILE__, __LINE__);
  for (const auto& [name, policy] : facts::autocast_rows()) {
    library.impl(
        std::string(name).c_str(),
        torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AutocastKernel>(policy)));
  }
}

} // namespace torchnpu_sim
