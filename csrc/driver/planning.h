#pragma once

#include <atomic>

namespace torchnpu_sim::driver {

/// Set once, by plan::start. Large blocks then have no values, and their pages must stay untouched.
inline constinit std::atomic<bool> is_planning = false;

inline bool planning() {
  return is_planning.load(std::memory_order_relaxed);
}

} // namespace torchnpu_sim::driver
