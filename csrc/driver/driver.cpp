#include "driver/driver.h"

#include <stdexcept>
#include <string>

#include "driver/journal.h"

namespace torchnpu_sim::driver {

Driver::Driver(const Settings& settings)
    : settings_(settings),
      race_detector_(settings.sanitize ? std::make_unique<RaceDetector>() : nullptr) {
  for (int device = 0; device < settings.device_count; ++device) {
    allocators_.emplace_back(
        CachingAllocator::Options{
            device,
            settings.memory_bytes,
            settings.chip->family->padding,
            settings.max_split_bytes});
  }
}

Driver& Driver::start() {
  if (in_bad_fork()) {
    throw std::runtime_error(
        "Cannot re-initialize NPU in forked subprocess: the parent had already used the device. "
        "Start the child with multiprocessing's 'spawn' start method.");
  }
  static Driver* const driver = [] {
    const Settings settings = Settings::from_environment();
    if (settings.device_count == 0) {
      throw std::runtime_error(
          "No npu device is visible: ASCEND_RT_VISIBLE_DEVICES must list ascending ids below "
          "TORCHNPU_SIM_DEVICES.");
    }
    poison_forks();
    open_journal(settings);
    return instance_ = new Driver(settings);
  }();
  return *driver;
}

Settings Driver::current_settings() {
  const Driver* driver = instance_;
  return driver != nullptr ? driver->settings_ : Settings::from_environment();
}

BlockRef Driver::find_block(Address address) {
  for (CachingAllocator& allocator : allocators_) {
    if (BlockRef block = allocator.find(address)) {
      return block;
    }
  }
  return {};
}

Stream Driver::pooled_stream(int device, bool urgent) {
  check_device(device);
  const auto turn = static_cast<int>(streams_taken_[device][urgent ? 1 : 0]++ % kStreamsPerPool);
  return {device, (urgent ? kFirstUrgentStream : kFirstPooledStream) + turn};
}

void Driver::throw_no_such_device(int device) const {
  throw std::runtime_error(
      "Invalid device npu:" + std::to_string(device) + ": this process has " +
      std::to_string(settings_.device_count) +
      " (see TORCHNPU_SIM_DEVICES and ASCEND_RT_VISIBLE_DEVICES).");
}

} // namespace torchnpu_sim::driver
