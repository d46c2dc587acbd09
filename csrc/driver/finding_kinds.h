// The kinds of finding. The journal, the report and its JSON all take them from here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace torchnpu_sim::driver {

// The gravest first. Each row has the enumerator, then the fields of FindingKindInfo.
#define TORCHNPU_SIM_FORALL_FINDING_KINDS(_)                                        \
  _(Race, "race", "Races between streams", false, true)                             \
  _(Refusal, "refusal", "Refusals", true, true)                                     \
  _(KernelError, "kernel_error", "Errors in custom kernels", false, true)           \
  _(OutOfMemory, "out_of_memory", "Out of memory", false, true)                     \
  _(Divergence, "divergence", "Divergences from the chip", false, false)            \
  _(KernelWarning, "kernel_warning", "Warnings about custom kernels", false, false) \
  _(Unsimulated, "unsimulated", "Not simulated", false, true)                       \
  _(Fallback, "fallback", "CPU fallbacks", true, false)                             \
  _(AiCpu, "ai_cpu", "Kernels on the AI CPU", false, false)                         \
  _(Demotion, "demotion", "Demotions of float64", true, false)                      \
  _(Synchronization, "synchronization", "Host synchronisations", true, false)

struct FindingKindInfo {
  std::string_view name;    // in Python and in stored reports, so it must never change
  std::string_view heading; // in the report's text
  bool always_checked;      // if not, the text leaves the heading out rather than say "none"
  bool raises;              // the program gets an exception, which a test may expect
};

#define TORCHNPU_SIM_ENUMERATOR(kind, ...) kind,
enum class FindingKind : std::uint8_t {
  TORCHNPU_SIM_FORALL_FINDING_KINDS(TORCHNPU_SIM_ENUMERATOR)
};
#undef TORCHNPU_SIM_ENUMERATOR

/// Indexed by FindingKind.
#define TORCHNPU_SIM_INFO(kind, ...) FindingKindInfo{__VA_ARGS__},
inline constexpr std::array kFindingKinds{TORCHNPU_SIM_FORALL_FINDING_KINDS(TORCHNPU_SIM_INFO)};
#undef TORCHNPU_SIM_INFO

constexpr const FindingKindInfo& info_of(FindingKind kind) {
  return kFindingKinds[static_cast<std::size_t>(kind)];
}

} // namespace torchnpu_sim::driver
