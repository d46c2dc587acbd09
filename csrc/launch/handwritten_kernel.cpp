#include <torchnpu_sim/registration.h>

#include <c10/core/DeviceGuard.h>

#include "launch/operator_plan.h"

namespace torchnpu_sim {
namespace {

/// The written tensors whose versions nobody else will count. Autograd needs those to notice that a
/// saved tensor has changed.
std::vector<at::Tensor> uncounted_writes(
    const c10::OperatorHandle& op, const OperatorPlan& plan, c10::ArrayRef<c10::IValue> arguments) {
  std::vector<at::Tensor> tensors;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (plan.arguments[i].written &&
        !op.hasKernelForDispatchKey(c10::DispatchKey::ADInplaceOrView)) {
      for_each_tensor(arguments[i], [&](const at::Tensor& tensor) {
        if (!tensor.is_inference()) {
          tensors.push_back(tensor);
        }
      });
    }
  }
  return tensors;
}

class LaunchedKernel final : public c10::OperatorKernel {
 public:
  LaunchedKernel(c10::KernelFunction kernel, DeviceCheck check)
      : kernel_(std::move(kernel)), check_(check) {}

  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    const OperatorPlan& plan = plan_.get(op);
    const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, plan.arguments.size());
    const OperatorPlan::Call call = plan.inspect(arguments);
    TORCH_CHECK(check_ == DeviceCheck::NoCheck || call.mismatch.empty(), call.mismatch);
    plan.rules.check(call.operands);
    const c10::OptionalDeviceGuard guard(call.device);
    const std::vector<at::Tensor> uncounted = uncounted_writes(op, plan, arguments);
    kernel_.callBoxed(op, keys, stack);
    for (const at::Tensor& tensor : uncounted) {
      tensor.unsafeGetTensorImpl()->bump_version();
    }
  }

 private:
  c10::KernelFunction kernel_;
  DeviceCheck check_;
  LazyPlan plan_{OperatorRules::Route::OwnKernel};
};

} // namespace

torch::CppFunction detail::launched(c10::KernelFunction kernel, DeviceCheck check) {
  return torch::CppFunction::makeFromBoxedFunctor(
      std::make_unique<LaunchedKernel>(std::move(kernel), check));
}

} // namespace torchnpu_sim
