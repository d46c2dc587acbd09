// The environment variables. A bad value throws std::invalid_argument, naming the variable.
#pragma once

#include <cstddef>

#include "driver/chip.h"

namespace torchnpu_sim::driver {

inline constexpr int kMaxDevices = 16;

struct Settings {
  const Chip* chip = nullptr;
  int device_count = 0; // after ASCEND_RT_VISIBLE_DEVICES
  std::size_t memory_bytes = 0;
  bool strict = false; // a CPU fallback is an error
  bool sanitize = false;
  bool warn = true;

  static Settings from_environment();
};

} // namespace torchnpu_sim::driver
