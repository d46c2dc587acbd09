// Waits. Kernels finish as they are launched, so a wait only tells the allocator and the sanitizer
// what is in order.
#pragma once

#include <string_view>

#include "driver/race_detector.h"

namespace torchnpu_sim {

/// The work given to `stream` so far.
driver::Clock clock_of(driver::Stream stream);
void stream_wait(driver::Stream stream, const driver::Clock& work);

// The host waits.
void wait_for(const driver::Clock& work);
void wait_for_stream(driver::Stream stream);
void wait_for_device(int device);

/// Reports the race and throws, if there is one.
void refuse_race(const std::optional<driver::Race>& race);

/// Counts a host synchronisation for the report.
void report_synchronization(std::string_view op, std::string_view reason);

} // namespace torchnpu_sim
