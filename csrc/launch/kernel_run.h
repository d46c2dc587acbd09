#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <optional>

#include "device/allocator.h"
#include "driver/race_detector.h"
#include "launch/aliases.h"
#include "launch/host_allocator.h"
#include "profiler/trace.h"

namespace torchnpu_sim {

enum class Use : std::uint8_t { ShapeOnly, Read, Write };

/// Throws c10::OutOfMemoryError if the host cannot hold every element of a CPU tensor.
inline void check_host_can_write(const at::Tensor& host) {
  if (host.key_set().has(c10::DispatchKey::Dense) && host.nbytes() >= kSmallestCheckedWrite) {
    const std::span extent(
        static_cast<const std::byte*>(host.const_data_ptr()), checked_extent(host));
    check_host_room(std::min(host.nbytes(), extent.size()), extent);
  }
}

/// The computing of one kernel, on the current stream of a device, from construction to
/// destruction. It gives the kernel its aliases, and lets the profiler and the sanitizer watch.
class KernelRun {
 public:
  /// `name` must live for ever. `device` must be a checked index.
  KernelRun(const char* name, int device, trace::Activity activity = trace::Activity::Kernel);
  KernelRun(const KernelRun&) = delete;
  KernelRun& operator=(const KernelRun&) = delete;
  ~KernelRun();

  /// The CPU alias of a device tensor that the kernel uses as a whole.
  at::Tensor alias(const at::Tensor& tensor, Use use) {
    at::Tensor host = aliases_.to_host(tensor);
    note(tensor, use);
    return host;
  }
  /// The device tensor for a CPU result; see Aliases::to_device.
  at::Tensor adopt(at::Tensor result);
  /// See Aliases::write_back.
  void write_back(const at::Tensor& tensor);

  /// Tells the sanitizer of an access, and throws if it completes a race.
  void note(const at::Tensor& tensor, Use use) {
    if (sanitizing() && use != Use::ShapeOnly) {
      note_tensor(tensor, use);
    }
  }
  void note(const driver::Block& block, driver::Region region, Use use);
  /// The host's side of a copy. Only pinned memory is in use for as long as the copy is queued.
  void note_if_pinned(const at::Tensor& host, Use use);

  bool sanitizing() const { return detector_ != nullptr; }
  const char* name() const { return name_; }
  driver::Stream stream() const { return stream_; }
  driver::Stamp stamp() const { return stamp_; }
  KernelAllocations& allocations() { return allocations_; }

 private:
  void note_tensor(const at::Tensor& tensor, Use use);

  const char* name_;
  driver::Stream stream_;
  int outer_device_;
  trace::Activity activity_;
  std::int64_t start_ = 0;
  driver::RaceDetector* detector_;
  driver::Stamp stamp_;
  const driver::CallSite* site_ = nullptr;
  c10::impl::ExcludeDispatchKeyGuard below_autograd_;
  std::optional<at::RecordFunctionGuard> unprofiled_;
  KernelAllocations allocations_;
  Aliases aliases_;
};

} // namespace torchnpu_sim
