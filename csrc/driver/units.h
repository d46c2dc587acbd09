#pragma once

#include <cstddef>

namespace torchnpu_sim::driver {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

} // namespace torchnpu_sim::driver
