// Counts what would hurt on hardware, by the line of the user's program that caused it.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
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

/// Where a finding comes from. docs/guide/report.md explains the fields; an unknown one is empty.
struct Origin {
  const CallSite* site = nullptr;
  const CallSite* user_site = nullptr;
  std::string package;
  std::string function;
  std::string autograd_node;
  std::string test;
  bool expects_errors = false; // the test is in a block that should raise

  auto operator<=>(const Origin&) const = default;
};

/// Finds the calling thread's place in the user's program. Sites must live for ever.
struct Locator {
  const CallSite* (*site)(); // may give null
  Origin (*origin)();
};
void set_locator(const Locator* locator);
/// May take the interpreter's lock, so call it with no lock held.
const CallSite& current_call_site();
Origin current_origin();

/// Where the thread's present work was given to its stream, if that was earlier; else null.
/// `current_call_site` prefers it.
inline thread_local constinit const CallSite* deferred_call_site = nullptr;

struct Finding {
  FindingKind kind;
  std::string op;
  std::string detail;
  Origin origin;

  /// What torchnpu_sim/_report reads, from the journal or from this process.
  std::vector<std::string> fields() const;
  auto operator<=>(const Finding&) const = default;
};

/// Equal findings share one entry, so `detail` must not hold addresses or sizes. It does not start
/// the devices, and may take the interpreter's lock.
void record_finding(FindingKind kind, std::string_view op, std::string_view detail);
/// How many findings the calling thread has recorded that come with an exception.
std::int64_t errors_found_by_this_thread();

/// Each reader has its own counts, so that one can start again without blinding the other.
enum class Reader : std::uint8_t { Program, TestRunner };
/// The findings since `reader` last cleared them, with their counts.
std::vector<std::pair<Finding, std::int64_t>> findings(Reader reader, bool clear);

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
