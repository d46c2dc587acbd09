#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include "driver/caching_allocator.h"
#include "driver/fork.h"
#include "driver/race_detector.h"
#include "driver/settings.h"
#include "driver/stream.h"

namespace torchnpu_sim::driver {

/// The devices of this process. It starts on first use, which reads the settings, and is never
/// destroyed, because tensors and threads may outlive static objects.
class Driver {
 public:
  /// Starts the devices if need be. Throws on bad settings, and in a forked child.
  static Driver& get() {
    Driver* driver = instance_.load(std::memory_order_acquire);
    return driver != nullptr && !in_bad_fork() ? *driver : start();
  }
  static bool started() { return instance_ != nullptr && !in_bad_fork(); }
  /// The settings in force or, before the start, those that the environment gives now.
  static Settings current_settings();

  const Settings& settings() const { return *settings_.load(std::memory_order_acquire); }
  /// Makes every device this chip, with this much memory. Live blocks stay, even if they do not
  /// fit.
  void switch_chip(const Chip& chip, std::size_t memory_bytes);
  /// Of each device, as each chip that it has been.
  std::vector<const Peaks*> peaks() const;
  /// Throws unless `device` is the index of a visible device.
  void check_device(int device) const {
    if (device < 0 || device >= settings().device_count) {
      throw_no_such_device(device);
    }
  }
  CachingAllocator& allocator(int device) {
    check_device(device);
    return allocators_[device];
  }
  /// Memory at addresses of `device` that has no limit and is in no statistic. It holds what the
  /// simulator needs for a moment where a chip needs nothing, such as a replayed kernel's results.
  CachingAllocator& scratch_allocator(int device) {
    check_device(device);
    return scratch_allocators_[device];
  }
  /// The live block of any device that holds `address`, or null.
  BlockRef find_block(Address address);
  /// The next stream of one of the device's pools.
  Stream pooled_stream(int device, bool urgent);
  Timeline& timeline() { return race_detector_ != nullptr ? *race_detector_ : timeline_; }
  /// Changes the options of every device's allocator, or nothing if it throws. Does not start the
  /// devices, but reads the allocator's variables if they have not been read.
  static void configure_allocators(std::string_view text, AllocatorConfig::Setter setter);
  /// Makes the allocators plan, each with `context_bytes` set aside. Call it before the start.
  static void plan_memory(std::size_t context_bytes);
  /// Null unless the devices have started with the sanitizer on.
  static RaceDetector* race_detector() {
    const Driver* driver = instance_.load(std::memory_order_acquire);
    return driver != nullptr ? driver->race_detector_.get() : nullptr;
  }

 private:
  Driver(const Settings& settings, const AllocatorConfig& config);
  static Driver& start();
  CachingAllocator::Options allocator_options(int device);
  [[noreturn]] void throw_no_such_device(int device) const;

  static inline std::atomic<Driver*> instance_ = nullptr;
  std::deque<Settings> all_settings_; // other threads may still be reading earlier ones
  std::atomic<const Settings*> settings_;
  std::map<std::tuple<int, const Chip*, std::size_t>, Peaks> peaks_;
  const std::unique_ptr<RaceDetector> race_detector_;
  Timeline timeline_; // without the sanitizer
  std::deque<CachingAllocator> allocators_;
  std::deque<CachingAllocator> scratch_allocators_;
  std::array<std::array<std::atomic<unsigned>, 2>, kMaxDevices> streams_taken_{};
};

/// What the calling thread has selected. Callers check the indices that they store.
struct Selection {
  int device = 0;
  std::array<int, kMaxDevices> streams{};

  Stream stream(int of_device) const { return {of_device, streams[of_device]}; }
};

inline thread_local constinit Selection selection;

} // namespace torchnpu_sim::driver
