// Copies to, from and between devices, and casts.

#include <ATen/ops/_to_copy_native.h>
#include <ATen/ops/copy_native.h>
#include <ATen/ops/to_native.h>
#include <torch/library.h>

#include "device/device.h"
#include "device/pending_copies.h"
#include "device/synchronize.h"
#include "launch/borrowed_arguments.h"
#include "launch/kernel_run.h"
#include "launch/pipeline.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

using trace::Activity;

driver::Stream current_stream(const at::Tensor& tensor) {
  return driver::selection.stream(index_of(tensor.device()));
}

void host_copy(at::Tensor to, const at::Tensor& from) {
  check_host_can_write(to);
  at::native::copy_(to, from);
}

void copy_to_device(const at::Tensor& to, const at::Tensor& from) {
  KernelRun run("aten::copy_ (Memcpy HtoD)", index_of(to.device()), Activity::Copy);
  const at::Tensor target = run.alias(to, Use::Write);
  run.note_if_pinned(from, Use::Read);
  host_copy(target, run.sanitizing() ? as_seen_after(from, clock_of(run.stream())) : from);
}

void copy_to_host(const at::Tensor& to, const at::Tensor& from, bool non_blocking) {
  KernelRun run("aten::copy_ (Memcpy DtoH)", index_of(from.device()), Activity::Copy);
  const at::Tensor source = run.alias(from, Use::Read);
  run.note_if_pinned(to, Use::Write);
  if (!non_blocking) {
    wait_for_stream(run.stream()); // first, so that no earlier copy lands on top of this one
  }
  host_copy(to, source);
  if (non_blocking && run.sanitizing() && to.numel() > 0) {
    hold_back_copy(to, run.stamp());
  }
}

/// Between two devices the copy runs on the source's stream, fenced against the target's.
void copy_on_devices(const at::Tensor& to, const at::Tensor& from) {
  const driver::Stream source = current_stream(from);
  const driver::Stream target = current_stream(to);
  const bool crosses = source != target;
  if (crosses) {
    stream_wait(source, clock_of(target));
  }
  KernelRun run(
      crosses ? "aten::copy_ (Memcpy PtoP)" : "aten::copy_ (Memcpy DtoD)",
      source.device,
      Activity::Copy);
  const at::Tensor values = run.alias(from, Use::Read);
  host_copy(run.alias(to, Use::Write), values);
  if (crosses) {
    stream_wait(target, clock_of(source));
  }
}

class CopyKernel final : public Kernel {
 public:
  CopyKernel() : Kernel(Route::Handwritten, TensorKind::Dense, DeviceCheck::NoCheck) {}

  Stack compute(const Call& call) const override {
    const at::Tensor& to = call.arguments[0].toTensor();
    const at::Tensor& from = call.arguments[1].toTensor();
    if (from.is_cpu()) {
      copy_to_device(to, from);
    } else if (to.is_cpu()) {
      copy_to_host(to, from, /*non_blocking=*/call.arguments[2].toBool());
    } else {
      copy_on_devices(to, from);
    }
    return {to};
  }
};

at::Tensor& copy_(at::Tensor& self, const at::Tensor& source, bool non_blocking) {
  if (self.is_same(source)) {
    return self;
  }
  for (const at::Tensor* tensor : std::array<const at::Tensor*, 2>{&self, &source}) {
    TORCH_CHECK_NOT_IMPLEMENTED(
        tensor->is_cpu() || tensor->is_privateuseone(),
        "Cannot copy between npu and ",
        tensor->device(),
        " directly; go through the CPU.");
  }
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", "");
  static const auto* const kernel = new CopyKernel;
  const BorrowedArguments<3> arguments(self, source, at::Scalar(non_blocking));
  kernel->run(op, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), arguments.get());
  return self;
}

/// Where torch's own copy_ ends up, when C++ calls that directly.
at::Tensor copy_from(const at::Tensor& source, const at::Tensor& target, bool non_blocking) {
  at::Tensor result = target;
  return copy_(result, source, non_blocking);
}

at::Tensor to_copy(
    const at::Tensor& self,
    std::optional<at::ScalarType> dtype,
    std::optional<at::Layout> layout,
    std::optional<c10::Device> device,
    std::optional<bool> pin_memory,
    bool non_blocking,
    std::optional<at::MemoryFormat> format) {
  if (dtype.has_value() && dtype != self.scalar_type() && !device.has_value() &&
      !layout.has_value()) {
    dtype = demoted(*dtype);
  }
  if (device.value_or(self.device()).type() == kNPU) {
    check_memory_format("aten::_to_copy", format);
  }
  const auto copy = [&](std::optional<at::MemoryFormat> as) {
    return at::native::_to_copy(self, dtype, layout, device, pin_memory, non_blocking, as);
  };
  // torch would name channels_last to `empty` for such a slice, although the user did not.
  const bool keeps_format =
      format.value_or(at::MemoryFormat::Preserve) == at::MemoryFormat::Preserve;
  if (keeps_format && !self.is_non_overlapping_and_dense() && !allows_channels_last()) {
    return copy(at::MemoryFormat::Contiguous);
  }
  return copy(format);
}

/// Fake tensors and other subclasses never reach `to_copy`, yet must know the result's dtype.
at::Tensor to_dtype(
    const at::Tensor& self,
    at::ScalarType dtype,
    bool non_blocking,
    bool copy,
    std::optional<at::MemoryFormat> format) {
  if (self.key_set().has(c10::DispatchKey::Python) && dtype != self.scalar_type()) {
    return at::native::to(self, demoted(dtype), non_blocking, /*copy=*/true, format);
  }
  return at::native::to(self, dtype, non_blocking, copy, format);
}

/// Copy-on-write needs pointers that the host can read, so the copy is made at once.
at::Tensor lazy_clone(const at::Tensor& self) {
  return self.clone();
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("copy_", TORCH_FN(copy_));
  m.impl("_copy_from", TORCH_FN(copy_from));
  m.impl("_to_copy", TORCH_FN(to_copy));
  m.impl("_lazy_clone", TORCH_FN(lazy_clone));
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  m.impl("to.dtype", TORCH_FN(to_dtype));
}

// The aliases keep these bits. The default handlers would resolve them with a copy, for ever.
TORCH_LIBRARY_IMPL(aten, Conjugate, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, Negative, m) {
  m.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

} // namespace
} // namespace torchnpu_sim
