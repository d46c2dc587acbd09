#include "device/counted_errors.h"
#include "device/storage_format.h"
#include "launch/pipeline.h"
#include "rules/call_conditions.h"
#include "rules/format_rules.h"

namespace torchnpu_sim {
namespace {

void check_one_device(const Call& call) {
  TORCH_CHECK(
      !call.mixes_devices() || is_on(*call.device, *call.other_device, call.plan.name),
      "Expected all tensors to be on the same device, but found at least two devices, ",
      *call.device,
      " and ",
      *call.other_device,
      "! (when checking argument '",
      call.plan.arguments[call.other_argument].name,
      "' of ",
      call.plan.name,
      ")");
}

/// Bytes move between the host and a device without a kernel, unless they are cast.
bool moves_plain_bytes(const Call& call) {
  if (!call.plan.is_transfer || call.arguments.size() == 1) {
    return call.plan.is_transfer;
  }
  const at::Tensor& to = call.arguments[0].toTensor();
  const at::Tensor& from = call.arguments[1].toTensor();
  return (to.is_cpu() || from.is_cpu()) && to.dtype() == from.dtype();
}

/// The host must count the elements that a mask selects.
bool has_mask_index(const Call& call) {
  const Arguments values = call.arguments;
  if (values.size() > 2 && call.plan.arguments[2].name == "values" &&
      values[2].toTensor().numel() == 1) {
    return false; // putting one value is a masked_fill, which has a call rule
  }
  return conditions::has_mask(values[1]);
}

void decide_host_wait(Call& call) {
  using HostWait = OperatorPlan::HostWait;
  const auto wait_if = [&](bool condition, const char* reported) {
    if (condition) {
      call.host_waits = true;
      call.reported_wait = reported;
    }
  };
  constexpr const char* kNeedsResult = "the host needs a value or a shape that the device computes";
  switch (call.plan.host_wait) {
    case HostWait::Never:
      return;
    case HostWait::Always:
      return wait_if(true, kNeedsResult);
    case HostWait::ForMaskIndex:
      return wait_if(has_mask_index(call), kNeedsResult);
    case HostWait::WithoutSize:
      return wait_if(call.arguments[call.plan.size_argument].isNone(), kNeedsResult);
    case HostWait::UnlessNonBlocking:
      if (!call.arguments.back().toBool()) {
        wait_if(call.arguments[0].toTensor().is_cpu(), "a blocking copy to the host");
        wait_if(call.arguments[1].toTensor().is_cpu(), nullptr);
      }
  }
}

} // namespace

void judge(Call& call) {
  const OperatorPlan& plan = call.plan;
  if (call.mixes_devices() && plan.traits.has(facts::Trait::ChecksDevices)) {
    check_one_device(call);
  }
  if (!plan.is_one_kernel() && plan.route != Route::Composite) {
    call.host_waits = plan.rules.check_arguments(call.operands, call.arguments);
    return; // its parts are judged
  }
  if (call.kernel.device_check() == DeviceCheck::ExactSame) {
    check_one_device(call);
  }
  if (call.memory_format.has_value()) {
    check_memory_format(plan.name, call.memory_format);
  }
  if (private_formats_in_use()) {
    check_formats(call.op.schema(), call.arguments);
  }
  if (!moves_plain_bytes(call)) {
    call.host_waits = plan.rules.check(call.operands, call.arguments);
  }
  decide_host_wait(call);
}

} // namespace torchnpu_sim
