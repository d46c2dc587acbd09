#include "driver/driver.h"

#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>

namespace torchnpu_sim::driver {
namespace {

constinit std::mutex config_mutex;
constinit std::optional<AllocatorConfig> changed_config; // by the program, before the start
constinit std::optional<std::size_t> planned_context;

bool is_lenient(const Settings& settings) {
  return !settings.chip->family->limited;
}

AllocatorConfig allocator_config(const Settings& settings) {
  return changed_config ? *changed_config : AllocatorConfig::from_environment(is_lenient(settings));
}

void check_not_forked() {
  if (in_bad_fork()) {
    throw std::runtime_error(
        "Cannot re-initialize NPU in forked subprocess: the parent had already used the device. "
        "Start the child with multiprocessing's 'spawn' start method.");
  }
}

} // namespace

Driver::Driver(const Settings& settings, const AllocatorConfig& config)
    : all_settings_{settings},
      settings_(&all_settings_.back()),
      race_detector_(settings.sanitize ? std::make_unique<RaceDetector>() : nullptr) {
  for (int device = 0; device < settings.device_count; ++device) {
    CachingAllocator& allocator = allocators_.emplace_back(allocator_options(device), config);
    if (planned_context) {
      allocator.start_plan();
      allocator.set_aside(static_cast<std::int64_t>(*planned_context));
    }
    scratch_allocators_.emplace_back(
        CachingAllocator::Options{
            .device = device, .capacity = kOneExbibyte, .timeline = &timeline()});
  }
}

CachingAllocator::Options Driver::allocator_options(int device) {
  const Settings& now = settings();
  Peaks& peaks =
      peaks_.try_emplace({device, now.chip, now.memory_bytes}, device, now).first->second;
  return {device, now.memory_bytes, now.chip->family->padding, &timeline(), &peaks};
}

Driver& Driver::start() {
  check_not_forked();
  static Driver* const driver = [] {
    const Settings settings = Settings::from_environment();
    if (settings.device_count == 0) {
      throw std::runtime_error(
          "No npu device is visible: ASCEND_RT_VISIBLE_DEVICES must list ascending ids below "
          "TORCHNPU_SIM_DEVICES.");
    }
    const std::scoped_lock lock(config_mutex);
    const AllocatorConfig config = allocator_config(settings);
    poison_forks();
    return instance_ = new Driver(settings, config);
  }();
  return *driver;
}

Settings Driver::current_settings() {
  const Driver* driver = instance_;
  return driver != nullptr ? driver->settings() : Settings::from_environment();
}

void Driver::switch_chip(const Chip& chip, std::size_t memory_bytes) {
  const std::scoped_lock lock(config_mutex);
  Settings& changed = all_settings_.emplace_back(settings());
  changed.chip = &chip;
  changed.memory_bytes = memory_bytes;
  settings_ = &changed;
  for (int device = 0; device < changed.device_count; ++device) {
    allocators_[device].set_options(allocator_options(device));
  }
}

std::vector<const Peaks*> Driver::peaks() const {
  const std::scoped_lock lock(config_mutex);
  std::vector<const Peaks*> all;
  all.reserve(peaks_.size());
  for (const auto& entry : peaks_) {
    all.push_back(&entry.second);
  }
  return all;
}

void Driver::configure_allocators(std::string_view text, AllocatorConfig::Setter setter) {
  check_not_forked();
  const std::scoped_lock lock(config_mutex);
  const Settings settings = current_settings();
  if (Driver* driver = instance_) {
    for (CachingAllocator& allocator : driver->allocators_) {
      allocator.configure(allocator.config().updated(text, setter, is_lenient(settings)));
    }
  } else {
    changed_config = allocator_config(settings).updated(text, setter, is_lenient(settings));
  }
}

void Driver::plan_memory(std::size_t context_bytes) {
  const std::scoped_lock lock(config_mutex);
  planned_context = context_bytes;
}

BlockRef Driver::find_block(Address address) {
  for (auto* allocators : {&allocators_, &scratch_allocators_}) {
    for (CachingAllocator& allocator : *allocators) {
      if (BlockRef block = allocator.find(address)) {
        return block;
      }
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
      std::to_string(settings().device_count) +
      " (see TORCHNPU_SIM_DEVICES and ASCEND_RT_VISIBLE_DEVICES).");
}

} // namespace torchnpu_sim::driver
