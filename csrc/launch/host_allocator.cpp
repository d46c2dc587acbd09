#include "launch/host_allocator.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "device/allocator.h"
#include "device/poison.h"
#include "driver/driver.h"

namespace torchnpu_sim {
namespace {

// Asking the host for less than this does no harm; the device judges such results afterwards.
constexpr std::size_t kSmallestWatched = std::size_t{1} << 20;

thread_local constinit KernelAllocations* current = nullptr;

void free_kernel_allocation(void* data) {
  c10::free_cpu(data);
}

// oneDNN allocates through raw_allocate, so each pointer must be its own context, and one deleter
// must serve them all. The default allocator differs from ours only in telling the profiler.
class HostAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t nbytes) override {
    if (current == nullptr) {
      c10::DataPtr data = default_->allocate(nbytes);
      if (ExposeUninitialised::active() && nbytes > 0) {
        std::memset(data.get(), 0, std::min(nbytes, kMostPoisoned));
      }
      return data;
    }
    current->admit(nbytes);
    check_host_room(nbytes);
    void* data = c10::alloc_cpu(nbytes);
    c10::DataPtr owner(data, data, &free_kernel_allocation, c10::kCPU);
    if (ExposeUninitialised::active() && nbytes > 0) { // it may become a result
      poison({static_cast<std::byte*>(data), nbytes}, c10::kFloat);
    }
    return owner;
  }

  c10::DeleterFnPtr raw_deleter() const override {
    return current != nullptr ? &free_kernel_allocation : default_->raw_deleter();
  }

  void copy_data(void* to, const void* from, std::size_t nbytes) const override {
    default_copy_data(to, from, nbytes);
  }

 private:
  c10::Allocator* default_ = c10::GetDefaultCPUAllocator();
};

[[maybe_unused]] const bool kInstalled = (c10::SetCPUAllocator(host_allocator()), true);

} // namespace

c10::Allocator* host_allocator() {
  static auto* const instance = new HostAllocator;
  return instance;
}

bool is_kernel_allocation(const c10::DataPtr& data) {
  return data.get_deleter() == &free_kernel_allocation && data.get_context() != nullptr;
}

KernelAllocations::KernelAllocations(int device)
    : device_(device), outer_(std::exchange(current, this)) {}

KernelAllocations::~KernelAllocations() {
  current = outer_;
}

bool KernelAllocations::active() {
  return current != nullptr;
}

void KernelAllocations::admit(std::size_t nbytes) {
  if (nbytes < kSmallestWatched || !predict_) {
    return;
  }
  const driver::CachingAllocator& allocator = allocator_in_use(device_);
  const int stream = driver::selection.streams[device_];
  total_ += nbytes;
  if (allocator.fits(unpredictable_ ? nbytes : total_, stream)) {
    return;
  }
  if (unpredictable_) {
    refuse_allocation(device_, nbytes);
  }

  const auto predict = std::exchange(predict_, nullptr); // asked once, and not for its own needs
  const ResultSizes sizes = predict();
  if (!sizes.has_value()) {
    predict_ = predict;
    unpredictable_ = true;
    admit(nbytes);
    return;
  }
  std::size_t room = allocator.unallocated_bytes();
  for (const std::size_t size : *sizes) {
    if (size > room || (size > 0 && !allocator.fits(size, stream))) {
      refuse_allocation(device_, size);
    }
    room -= size;
  }
}

} // namespace torchnpu_sim
