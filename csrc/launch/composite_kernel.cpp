#include "launch/composite_kernel.h"

#include <c10/core/DeviceGuard.h>

#include "launch/chip/chip_kernel.h"

namespace torchnpu_sim {
namespace {

/// Where new tensors go: the npu that an argument names, or else that of the operands.
std::optional<c10::Device> target_of(const Call& call) {
  for (const c10::IValue& value : call.arguments) {
    if (value.isDevice() && value.toDevice().type() == kNPU) {
      return value.toDevice();
    }
  }
  return call.device;
}

class CompositeKernel final : public Kernel {
 public:
  CompositeKernel(Route route, TensorKind kind, c10::DispatchKey key)
      : Kernel(route, kind, DeviceCheck::NoCheck), key_(key) {} // its parts check

  Stack compute(const Call& call) const override {
    std::optional<SkipRules> judged_already;
    c10::OptionalDeviceGuard guard;
    if (call.plan.route == Route::Composite) {
      judged_already.emplace();
    } else if (
        const auto device = target_of(call); device && call.plan.route == Route::MetadataOnly) {
      guard.reset_device(*device); // torch's sparse constructors use the current device
    }
    Stack stack = call.arguments.vec();
    const auto torchs = [&](Stack& inner) { call.op.callBoxedForDispatchKey(key_, inner); };
    if (call.plan.route == Route::Composite) {
      call_as_the_chip(call, stack, torchs);
      give_the_chips_layout(call.plan, stack);
    } else {
      torchs(stack);
    }
    return stack;
  }

 private:
  c10::DispatchKey key_;
};

} // namespace

torch::CppFunction composite_kernel(Route route, TensorKind kind, c10::DispatchKey key) {
  return for_dispatcher(std::make_unique<CompositeKernel>(route, kind, key));
}

} // namespace torchnpu_sim
