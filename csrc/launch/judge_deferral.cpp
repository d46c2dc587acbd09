// What a graph capture cannot take.

#include "device/capture_errors.h"
#include "device/pinned_allocator.h"
#include "device/stream_queue.h"
#include "device/synchronize.h"
#include "launch/deferred_call.h"

namespace torchnpu_sim {
namespace {

bool moves_nothing(const Call& call) {
  return call.plan.is_transfer && call.arguments[0].toTensor().numel() == 0;
}

/// torch_npu moves an index to the device as `.to()` would.
bool has_index_on_host(const Call& call) {
  bool found = false;
  for (std::size_t i = 0; call.plan.is_aten && i < call.arguments.size(); ++i) {
    if (call.plan.arguments[i].selects) {
      for_each_tensor(call.arguments[i], [&](const at::Tensor& index) {
        found |= index.is_cpu() && index.dim() > 0;
      });
    }
  }
  return found;
}

void check_host_side_is_pinned(const Call& call) {
  for (const c10::IValue& side : call.arguments) {
    if (side.isTensor() && side.toTensor().is_cpu() &&
        !is_pinned(side.toTensor().storage().data())) {
      refuse_graph_mistake(
          call.plan.name,
          "a copy in a graph capture needs host memory that is pinned",
          " Make the tensor with pin_memory=True.");
    }
  }
}

void check_capturable(const Call& call) {
  if (call.plan.is_transfer) {
    check_host_side_is_pinned(call);
  } else if (!rules_apply() || !call.plan.is_aten) {
    return;
  } else if (jit_compile()) {
    refuse(
        call.plan.name,
        "Cannot run aclop operators during NPU graph capture, and JIT compilation makes this one",
        "Accepted after torch.npu.set_compile_mode(jit_compile=False)");
  } else if (has_index_on_host(call)) {
    check_blocking_copy(call.plan.name);
    await_deferred_work(call.plan.name, call.stream());
  }
}

} // namespace

std::optional<driver::Stream> deferring_stream(const Call& call) {
  if (defers(call.stream())) {
    return call.stream();
  }
  const driver::Stream peer = call.peer_stream();
  return defers(peer) ? std::optional(peer) : std::nullopt;
}

void judge_deferral(Call& call) {
  if (moves_nothing(call)) {
    call.host_waits = false;
  } else if (call.host_waits) {
    if (call.plan.is_transfer) {
      check_blocking_copy(call.plan.name);
    }
    await_deferred_work(call.plan.name, call.stream());
  } else if (call.plan.is_one_kernel() && recorder_of(call.stream()) != nullptr) {
    check_capturable(call);
  }
}

} // namespace torchnpu_sim
