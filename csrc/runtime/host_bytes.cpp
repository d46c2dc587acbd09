#include "runtime/host_bytes.h"

#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

namespace torchnpu_sim::runtime {
namespace {

// Note [Spare mappings]
// Faulting in fresh pages costs several times more than filling them. malloc recycles small
// buffers but gives large ones back to the system, so we map those ourselves and keep them.
// A request that no spare fits first unmaps as many spare bytes as it asks for: spares therefore
// never lift the footprint above the peak of the live mappings.
constexpr std::size_t kSmallestMapping = std::size_t{16} << 20;
constexpr std::size_t kMostSpareBytes = std::size_t{1} << 30;

class SpareMappings {
 public:
  /// A spare of exactly `nbytes`, or null.
  void* take(std::size_t nbytes) {
    const std::scoped_lock lock(mutex_);
    if (auto spare = spares_.extract(nbytes)) {
      total_ -= nbytes;
      return spare.mapped();
    }
    shrink_to(total_ > nbytes ? total_ - nbytes : 0);
    return nullptr;
  }

  void give(void* data, std::size_t nbytes) {
    const std::scoped_lock lock(mutex_);
    spares_.emplace(nbytes, data);
    total_ += nbytes;
    shrink_to(kMostSpareBytes);
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    shrink_to(0);
  }

 private:
  void shrink_to(std::size_t limit) {
    while (total_ > limit) {
      const auto largest = spares_.extract(std::prev(spares_.end()));
      munmap(largest.mapped(), largest.key());
      total_ -= largest.key();
    }
  }

  std::mutex mutex_;
  std::multimap<std::size_t, void*> spares_;
  std::size_t total_ = 0;
};

SpareMappings& spares() {
  static auto* const instance = new SpareMappings; // leaked: tensors may outlive static objects
  return *instance;
}

[[noreturn]] void throw_host_exhausted(std::size_t nbytes) {
  throw std::runtime_error(
      "The host has no room for the " + std::to_string(nbytes) +
      " bytes behind a simulated npu allocation.");
}

} // namespace

HostBytes HostBytes::allocate(std::size_t nbytes) {
  if (nbytes < kSmallestMapping) {
    void* data = nullptr;
    if (posix_memalign(&data, 64, nbytes) != 0) {
      throw_host_exhausted(nbytes);
    }
    return {data, &std::free};
  }
  // Coarse sizes let nearly equal requests share a spare.
  constexpr std::size_t kStep = std::size_t{2} << 20;
  const std::size_t size = (nbytes + kStep - 1) / kStep * kStep;
  void* data = spares().take(size);
  if (data == nullptr) {
    data = mmap(
        nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) {
      throw_host_exhausted(nbytes);
    }
  }
  HostBytes bytes(data, nullptr);
  bytes.mapped_bytes_ = size;
  return bytes;
}

void HostBytes::release_spares() {
  spares().clear();
}

void HostBytes::release() noexcept {
  if (deleter_ != nullptr) {
    deleter_(data_);
  } else {
    spares().give(data_, mapped_bytes_);
  }
}

} // namespace torchnpu_sim::runtime
