// Errors that the report counts on every chip. The caller goes on to throw its own message.
#pragma once

#include <c10/core/Device.h>

#include <string_view>

#include "driver/findings.h"

namespace torchnpu_sim {

/// Whether an operand is on the `expected` device. If it is not, that counts as a refusal.
inline bool is_on(c10::Device expected, c10::Device actual, std::string_view op) {
  if (actual != expected) {
    driver::record_finding(
        driver::FindingKind::Refusal,
        op,
        "mixes devices: " + expected.str() + " and " + actual.str());
  }
  return actual == expected;
}

/// For what a chip can do, and the simulator cannot.
inline void count_simulator_limit(std::string_view op, std::string_view detail) {
  driver::record_finding(driver::FindingKind::Unsimulated, op, detail);
}

inline void count_host_exhaustion() {
  count_simulator_limit("allocation", "fits the simulated device, but not its host");
}

} // namespace torchnpu_sim
