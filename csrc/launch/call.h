#pragma once

#include <optional>
#include <string>

#include "device/device.h"
#include "launch/operator_plan.h"

namespace torchnpu_sim {

class Kernel;

/// One call of an operator on its way through the pipeline. It borrows its arguments.
struct Call {
  const c10::OperatorHandle& op;
  const OperatorPlan& plan;
  const Kernel& kernel;
  c10::DispatchKeySet keys; // at which the call arrived
  Arguments arguments;

  // What `inspect` finds.
  std::optional<c10::Device> device = {};       // unset if no operand or argument names an npu
  std::optional<c10::Device> other_device = {}; // the first that should have been `device`
  std::size_t other_argument = 0;               // the argument that names it
  c10::DispatchKeySet operand_keys = {};
  Operands operands = {};
  std::optional<c10::MemoryFormat> memory_format = {};

  // What `judge` decides.
  bool host_waits = false;
  const char* reported_wait = nullptr; // the reason, unless the report leaves this wait out

  driver::Stream stream() const {
    return driver::selection.stream(index_of(device.value_or(c10::Device(kNPU))));
  }
  bool mixes_devices() const { return device.has_value() && other_device.has_value(); }
  /// A copy between two devices is work of both their streams. Otherwise this is `stream`.
  driver::Stream peer_stream() const {
    const bool has_peer = device.has_value() && other_device && other_device->type() == kNPU;
    return has_peer ? driver::selection.stream(index_of(*other_device)) : stream();
  }

  /// Calls `visit` with each tensor that the call writes.
  template <class Visit>
  void for_each_written(const Visit& visit) const {
    for (std::size_t i = 0; plan.writes_operands && i < arguments.size(); ++i) {
      if (plan.writes(i, arguments)) {
        for_each_tensor(arguments[i], visit);
      }
    }
  }
};

/// Finds the call's devices, and gathers what the rules need.
void inspect(Call& call);

/// Throws if the chip would refuse the call, reports its findings, and decides if the host waits.
void judge(Call& call);

/// Passes on private formats, counts the versions of written operands, and waits.
void finish(const Call& call, const Stack& results);

} // namespace torchnpu_sim
