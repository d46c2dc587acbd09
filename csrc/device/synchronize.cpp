#include "device/synchronize.h"

#include "device/background_work.h"
#include "device/pending_copies.h"
#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {

using driver::Driver;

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

void wait_for_stream(driver::Stream stream) {
  wait_for(clock_of(stream));
}

void wait_for_device(int device) {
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
