// Waits. Kernels finish as they are launched, so a wait mostly tells the allocator and the
// sanitizer what is in order. For the exceptions, see Note [Deferred work].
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
/// Whether the stream's work is over. If so, the host knows as much as after a wait.
bool query_stream(driver::Stream stream);

/// Blocks until a suspended stream has caught up. Throws if `op` cannot wait for the stream.
void await_deferred_work(std::string_view op, driver::Stream stream);
/// Throws if a capture on any stream forbids the calling thread a blocking copy or memset.
void check_blocking_copy(std::string_view op);

/// Reports the race and throws, if there is one.
void refuse_race(const std::optional<driver::Race>& race);

/// Counts a host synchronisation for the report.
void report_synchronization(std::string_view op, std::string_view reason);

} // namespace torchnpu_sim
