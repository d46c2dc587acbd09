// The environment variables. A bad value throws std::invalid_argument, naming the variable.
#pragma once

#include <cstddef>
#include <string_view>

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

// `name` is that of the variable or the argument, for the error.
const Chip& parse_chip(std::string_view name, std::string_view text);
std::size_t parse_memory(std::string_view name, std::string_view text);

} // namespace torchnpu_sim::driver
