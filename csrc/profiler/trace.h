// The record of kernels that torch.profiler reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "driver/stream.h"

namespace torchnpu_sim::trace {

enum class Activity : std::uint8_t { Kernel, Copy };

namespace detail {
inline std::atomic<bool> enabled = false;
} // namespace detail

inline bool enabled() {
  return detail::enabled.load(std::memory_order_relaxed);
}

/// Nanoseconds on the profiler's clock.
std::int64_t now();

/// Records work that began at `start` and ends now, for the operator that the thread is in.
void record(Activity activity, std::string_view name, driver::Stream stream, std::int64_t start);

} // namespace torchnpu_sim::trace
