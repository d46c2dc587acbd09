#include "device/pinned_allocator.h"

#include <ATen/core/CachingHostAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>
#include <mutex>

#include "device/device.h"

namespace torchnpu_sim {
namespace {

class PinnedAllocator;
PinnedAllocator& instance();

// Nothing is cached, and no copy is still running when a buffer is freed.
class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(std::size_t nbytes) override {
    driver::Driver::get(); // a chip pins through its driver, which a forked child lacks
    void* data = c10::alloc_cpu(nbytes);
    if (data != nullptr) {
      const std::scoped_lock lock(mutex_);
      sizes_.emplace(static_cast<const std::byte*>(data), nbytes);
      for (auto [stat, amount] : counted(nbytes)) {
        stat->increase(amount);
      }
      ++stats_.num_host_alloc;
    }
    return {data, data, raw_deleter(), c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) { instance().free(data); };
  }

  void copy_data(void* to, const void* from, std::size_t nbytes) const override {
    default_copy_data(to, from, nbytes);
  }

  bool record_event(void* data, void* /*context*/, c10::Stream /*stream*/) override {
    return holds(data);
  }

  void empty_cache() override {}

  at::HostStats get_stats() override {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

  void reset_accumulated_stats() override {
    const std::scoped_lock lock(mutex_);
    for (auto [stat, amount] : counted(0)) {
      stat->reset_accumulated();
    }
    stats_.num_host_alloc = stats_.num_host_free = 0;
  }

  void reset_peak_stats() override {
    const std::scoped_lock lock(mutex_);
    for (auto [stat, amount] : counted(0)) {
      stat->reset_peak();
    }
  }

  bool holds(const void* data) {
    const auto* byte = static_cast<const std::byte*>(data);
    const std::scoped_lock lock(mutex_);
    const auto after = sizes_.upper_bound(byte);
    return after != sizes_.begin() && byte < std::prev(after)->first + std::prev(after)->second;
  }

 private:
  using Change = std::pair<c10::CachingAllocator::Stat*, std::size_t>;

  std::array<Change, 4> counted(std::size_t nbytes) {
    return {
        {{&stats_.active_requests, 1},
         {&stats_.allocations, 1},
         {&stats_.active_bytes, nbytes},
         {&stats_.allocated_bytes, nbytes}}};
  }

  void free(void* data) {
    if (data != nullptr && !driver::in_bad_fork()) {
      const std::scoped_lock lock(mutex_);
      const std::size_t nbytes = sizes_.extract(static_cast<std::byte*>(data)).mapped();
      for (auto [stat, amount] : counted(nbytes)) {
        stat->decrease(amount);
      }
      ++stats_.num_host_free;
      if (auto* detector = driver::Driver::race_detector()) {
        detector->on_pinned_free({reinterpret_cast<driver::Address>(data), nbytes});
      }
    }
    c10::free_cpu(data);
  }

  std::mutex mutex_;
  std::map<const std::byte*, std::size_t> sizes_;
  at::HostStats stats_;
};

PinnedAllocator& instance() {
  static auto* const allocator = new PinnedAllocator;
  return *allocator;
}

REGISTER_HOST_ALLOCATOR(kNPU, &instance())

} // namespace

c10::Allocator* pinned_allocator() {
  return &instance();
}

bool is_pinned(const void* data) {
  return driver::Driver::started() && instance().holds(data);
}

} // namespace torchnpu_sim
