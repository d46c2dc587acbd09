#pragma once

#include <cstddef>

namespace torchnpu_sim::driver {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

constexpr std::size_t round_down(std::size_t size, std::size_t step) {
  return size / step * step;
}

constexpr std::size_t round_up(std::size_t size, std::size_t step) {
  return round_down(size + step - 1, step);
}

} // namespace torchnpu_sim::driver
