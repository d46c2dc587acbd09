#include "driver/host_bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>

#include "driver/planning.h"

namespace torchnpu_sim::driver {
namespace {

// Note [Spare mappings]
// Faulting in fresh pages costs several times more than filling them, and malloc gives large
// buffers back to the system. So we map those ourselves and keep them, to split and merge.
// A request that no spare fits first unmaps as many spare bytes as it asks for: spares therefore
// never lift the footprint above the peak of the live mappings.
constexpr std::size_t kSmallestMapping = std::size_t{1} << 20;
constexpr std::size_t kMappingStep = std::size_t{64} << 10; // a multiple of every page size
constexpr std::size_t kMostSpareBytes = std::size_t{1} << 30;

class SpareMappings {
 public:
  /// The start of the smallest spare that has `nbytes`, or null.
  std::byte* take(std::size_t nbytes) {
    const std::scoped_lock lock(mutex_);
    const auto fit = by_size_.lower_bound({nbytes, nullptr});
    if (fit == by_size_.end()) {
      shrink_to(total_ > nbytes ? total_ - nbytes : 0);
      return nullptr;
    }
    const auto [size, data] = *fit;
    remove(data);
    if (size > nbytes) {
      add(data + nbytes, size - nbytes);
    }
    return data;
  }

  void give(std::byte* data, std::size_t nbytes) {
    if (nbytes > kMostSpareBytes || planning()) { // a hollow block must not inherit used pages
      munmap(data, nbytes);
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (by_address_.contains(data + nbytes)) {
      nbytes += remove(data + nbytes);
    }
    if (const auto before = std::make_reverse_iterator(by_address_.lower_bound(data));
        before != by_address_.rend() && before->first + before->second == data) {
      data = before->first;
      nbytes += remove(data);
    }
    add(data, nbytes);
    shrink_to(kMostSpareBytes);
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    shrink_to(0);
  }

 private:
  void add(std::byte* data, std::size_t nbytes) {
    by_address_.emplace(data, nbytes);
    by_size_.emplace(nbytes, data);
    total_ += nbytes;
  }

  std::size_t remove(std::byte* data) {
    const std::size_t nbytes = by_address_.extract(data).mapped();
    by_size_.erase({nbytes, data});
    total_ -= nbytes;
    return nbytes;
  }

  /// Unmaps the smallest spares first, and of the last one only what it must.
  void shrink_to(std::size_t limit) {
    while (total_ > limit) {
      const auto [size, data] = *by_size_.begin();
      const std::size_t kept = size - std::min(size, total_ - limit);
      remove(data);
      munmap(data + kept, size - kept);
      if (kept > 0) {
        add(data, kept);
      }
    }
  }

  std::mutex mutex_;
  std::map<std::byte*, std::size_t> by_address_;
  std::set<std::pair<std::size_t, std::byte*>> by_size_;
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
  const std::size_t size = (nbytes + kMappingStep - 1) / kMappingStep * kMappingStep;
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
    spares().give(data(), mapped_bytes_);
  }
}

} // namespace torchnpu_sim::driver
