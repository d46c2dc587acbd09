#include "device/marker.h"

#include "device/capture_errors.h"
#include "device/synchronize.h"

namespace torchnpu_sim {
namespace {

void reach(Marker& marker, driver::Clock work) {
  marker.work = std::move(work);
  marker.time = std::chrono::steady_clock::now();
  marker.is_reached = true;
}

class WaitForMarker final : public StreamTask {
 public:
  explicit WaitForMarker(MarkerPtr marker)
      : StreamTask("Event.wait", Kind::Other), marker_(std::move(marker)) {}

  bool run(driver::Stream stream) override {
    if (!marker_->is_reached) {
      return false;
    }
    stream_wait(stream, marker_->work);
    return true;
  }

 private:
  MarkerPtr marker_;
};

void check_not_captured(std::string_view op, const Marker& marker) {
  if (!marker.capture.expired()) {
    refuse_graph_mistake(
        op,
        "the host cannot wait for, query or time an event that was recorded in a graph capture",
        CaptureError::EventCaptured);
  }
}

} // namespace

MarkerPtr mark(driver::Stream stream) {
  auto marker = std::make_shared<Marker>();
  marker->stream = stream;
  if (!defers(stream)) {
    reach(*marker, clock_of(stream));
  } else if (const std::shared_ptr<Recorder> recorder = recorder_of(stream)) {
    recorder->mark(stream, *marker);
    marker->was_captured = true;
    marker->capture = recorder;
    reach(*marker, {}); // once the capture has ended, it stands for no work
  } else {
    const auto arrive = [marker](driver::Stream own) {
      reach(*marker, clock_of(own));
      wake_waiting_tasks();
    };
    submit(stream, std::make_shared<PlainTask>("Event.record", StreamTask::Kind::Other, arrive));
  }
  return marker;
}

void stream_wait(driver::Stream stream, const MarkerPtr& marker) {
  if (marker->was_captured) {
    if (const std::shared_ptr<Recorder> capture = marker->capture.lock()) {
      capture->wait(stream, *marker);
    }
  } else if (is_capturing(stream)) {
    refuse_graph_mistake(
        "Event.wait",
        "a stream in a graph capture cannot wait for work outside it, except by an ExternalEvent",
        CaptureError::Isolation);
  } else if (marker->is_reached && (!defers(stream) || !is_suspended(stream))) {
    stream_wait(stream, marker->work);
  } else {
    submit(stream, std::make_shared<WaitForMarker>(marker));
  }
}

bool query(std::string_view op, const Marker& marker) {
  check_not_captured(op, marker);
  if (!marker.is_reached) {
    return false;
  }
  wait_for(marker.work);
  return true;
}

void wait_for(std::string_view op, const Marker& marker) {
  check_not_captured(op, marker);
  await_tasks(op, marker.stream, [&] { return marker.is_reached.load(); });
  wait_for(marker.work);
}

} // namespace torchnpu_sim
