#include <torchnpu_sim/registration.h>

#include <c10/core/DeviceGuard.h>

#include "framework/operator_plan.h"

namespace torchnpu_sim {
namespace {

class LaunchedKernel final : public c10::OperatorKernel {
 public:
  LaunchedKernel(c10::KernelFunction kernel, DeviceCheck check)
      : kernel_(std::move(kernel)), check_(check) {}

  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    const OperatorPlan& plan = plan_.get(op);
    const OperatorPlan::Call call = plan.inspect(torch::jit::last(*stack, plan.arguments.size()));
    TORCH_CHECK(check_ == DeviceCheck::NoCheck || call.mismatch.empty(), call.mismatch);
    plan.rules.check(call.operands);
    const c10::OptionalDeviceGuard guard(call.device);
    kernel_.callBoxed(op, keys, stack);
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
