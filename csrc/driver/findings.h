// Counts what would hurt on hardware, by the line of the user's program that caused it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "driver/finding_kinds.h"

namespace torchnpu_sim::driver {

struct CallSite {
  std::string file; // exact, so it may hold anything: never print it
  int line = 0;
  std::string printable_file = file;

  /// For messages.
  std::string str() const { return printable_file + ":" + std::to_string(line); }
};

/// Gives the calling thread's place in the user's program, or null. Sites must live for ever.
using CallSiteSource = const CallSite* (*)();
void set_call_site_source(CallSiteSource source);
/// May take the interpreter's lock, so call it with no lock held.
const CallSite& current_call_site();

struct Finding {
  FindingKind kind;
  std::string op;
  std::string detail;
  const CallSite* site;
  std::int64_t count;
};

/// Equal findings share one entry, so `detail` must not hold addresses or sizes.
void record_finding(FindingKind kind, std::string_view op, std::string_view detail);
std::vector<Finding> findings();
void clear_findings();

/// While one lives, the thread is exempt from the chip's rules and its work is not reported.
class SuspendRules {
 public:
  SuspendRules() { ++depth_; }
  SuspendRules(const SuspendRules&) = delete;
  SuspendRules& operator=(const SuspendRules&) = delete;
  ~SuspendRules() { --depth_; }

  static bool active() { return depth_ > 0; }

 private:
  static inline thread_local constinit int depth_ = 0;
};

} // namespace torchnpu_sim::driver
