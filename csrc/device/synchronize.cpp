#include "device/synchronize.h"

#include "device/background_work.h"
#include "device/pending_copies.h"
#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {

using runtime::Driver;

runtime::Clock clock_of(runtime::Stream stream) {
  auto* detector = Driver::race_detector();
  return detector != nullptr ? detector->clock_of(stream) : runtime::Clock();
}

void stream_wait(runtime::Stream stream, const runtime::Clock& work) {
  if (auto* detector = Driver::race_detector()) {
    detector->stream_wait(stream, work);
  }
}

void wait_for(const runtime::Clock& work) {
  if (auto* detector = Driver::race_detector()) {
    deliver_copies(detector->host_wait(work));
  }
}

void wait_for_stream(runtime::Stream stream) {
  wait_for(clock_of(stream));
}

void wait_for_device(int device) {
  if (auto* detector = Driver::race_detector()) {
    wait_for(detector->clock_of_device(device));
  }
  BackgroundWork::finish_all(device);
}

void refuse_race(const std::optional<runtime::Race>& race) {
  if (race.has_value()) {
    const std::string message = race->describe();
    runtime::record_finding(runtime::FindingKind::Race, race->later.op, message);
    TORCH_CHECK(false, "torchnpu_sim sanitizer: ", message);
  }
}

void report_synchronization(std::string_view op, std::string_view reason) {
  if (!runtime::SuspendRules::active()) {
    runtime::record_finding(runtime::FindingKind::Synchronization, op, reason);
  }
}

} // namespace torchnpu_sim
