// A point in the work of a stream: what an event holds.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string_view>

#include "device/stream_queue.h"
#include "driver/clock.h"

namespace torchnpu_sim {

struct Marker {
  driver::Stream stream;
  std::atomic<bool> is_reached = false; // the next two are set only then
  driver::Clock work;
  std::chrono::steady_clock::time_point time;

  bool was_captured = false;
  std::weak_ptr<Recorder> capture; // expires when that ends
  std::size_t number_in_capture = 0;
};

using MarkerPtr = std::shared_ptr<const Marker>;

/// The point after the work given to `stream` so far.
MarkerPtr mark(driver::Stream stream);
/// A stream that waits for a captured marker joins the capture.
void stream_wait(driver::Stream stream, const MarkerPtr& marker);

/// Whether the marker's stream has got there. If so, the host knows as much as after a wait.
bool query(std::string_view op, const Marker& marker);
void wait_for(std::string_view op, const Marker& marker);

} // namespace torchnpu_sim
