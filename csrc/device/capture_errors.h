// The mistakes that CANN's runtime refuses around a capture.
#pragma once

#include <c10/util/Exception.h>

#include <string>
#include <string_view>

#include "driver/findings.h"

namespace torchnpu_sim {

/// CANN's numbers, for which programs search the message.
enum class CaptureError : std::int32_t {
  Isolation = 107024,
  Unjoined = 107025,
  StreamCaptured = 107027,
  EventCaptured = 107028,
  StreamNotCaptured = 107029,
  CaptureMode = 107030,
  DefaultStream = 107031,
  Conflict = 107032,
  TaskGroupState = 107033,
  WrongThread = 107038,
};

inline std::string code_of(CaptureError error) {
  return " (error code is " + std::to_string(static_cast<int>(error)) + ")";
}

/// Counts a refusal and throws it, on every chip. `advice` is for the message only.
[[noreturn]] inline void refuse_graph_mistake(
    std::string_view op, const std::string& cause, const std::string& advice = "") {
  driver::record_finding(driver::FindingKind::Refusal, op, cause);
  TORCH_CHECK(false, op, ": ", cause, ".", advice);
}

[[noreturn]] inline void refuse_graph_mistake(
    std::string_view op, const std::string& cause, CaptureError error) {
  refuse_graph_mistake(op, cause + code_of(error));
}

} // namespace torchnpu_sim
