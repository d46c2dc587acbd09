#include "device/synchronize.h"

#include "device/background_work.h"
#include "device/capture_errors.h"
#include "device/pending_copies.h"
#include "device/stream_queue.h"
#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {
namespace {

using driver::Driver;

/// A kernel that waits for its own stream is found out only when it runs.
void check_not_captured(std::string_view op, driver::Stream stream) {
  const RunningTask* running = RunningTask::current();
  if (running != nullptr ? running->is_captured : recorder_of(stream) != nullptr) {
    refuse_graph_mistake(
        running != nullptr ? running->task.name : op,
        "the host cannot wait for or query a stream during graph capture, as reading a value or a "
        "shape from the device does",
        CaptureError::StreamCaptured);
  }
}

} // namespace

driver::Clock clock_of(driver::Stream stream) {
  return Driver::get().timeline().clock_of(stream);
}

void stream_wait(driver::Stream stream, const driver::Clock& work) {
  Driver::get().timeline().stream_wait(stream, work);
}

void wait_for(const driver::Clock& work) {
  driver::Timeline& timeline = Driver::get().timeline();
  timeline.host_wait(work);
  if (Driver::race_detector() != nullptr) {
    deliver_copies(timeline.clock_of_host());
  }
}

void await_deferred_work(std::string_view op, driver::Stream stream) {
  check_not_captured(op, stream);
  await_tasks(op, stream, [&] { return !defers(stream) || !is_suspended(stream); });
}

void check_blocking_copy(std::string_view op) {
  for (const driver::Stream stream : deferring_streams()) {
    if (const auto recorder = recorder_of(stream);
        recorder && recorder->forbids_blocking_copies()) {
      refuse_graph_mistake(
          op,
          "a blocking copy is not allowed during graph capture, unless its mode is relaxed" +
              code_of(CaptureError::CaptureMode) + " and the stream is not a captured one" +
              code_of(CaptureError::StreamCaptured),
          " Make the tensor before the capture, or copy pinned memory with non_blocking=True.");
    }
  }
}

bool query_stream(driver::Stream stream) {
  check_not_captured("Stream.query", stream);
  if (defers(stream)) {
    return false;
  }
  wait_for(clock_of(stream));
  return true;
}

void wait_for_stream(driver::Stream stream) {
  await_deferred_work("Stream.synchronize", stream);
  wait_for(clock_of(stream));
}

void wait_for_device(int device) {
  for (const driver::Stream stream : deferring_streams()) {
    if (stream.device == device) {
      await_deferred_work("synchronize", stream);
    }
  }
  wait_for(Driver::get().timeline().clock_of_device(device));
  BackgroundWork::finish_all(device);
}

void refuse_race(const std::optional<driver::Race>& race) {
  if (race.has_value()) {
    const std::string message = race->describe();
    driver::record_finding(driver::FindingKind::Race, race->later.op, message);
    TORCH_CHECK(false, "torchnpu_sim sanitizer: ", message);
  }
}

void report_synchronization(std::string_view op, std::string_view reason) {
  if (!driver::SuspendRules::active()) {
    driver::record_finding(driver::FindingKind::Synchronization, op, reason);
  }
}

} // namespace torchnpu_sim
