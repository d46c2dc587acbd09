#include "driver/findings.h"

#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "driver/journal.h"

namespace torchnpu_sim::driver {
namespace {

struct Ledger {
  using Key = std::tuple<FindingKind, const CallSite*, std::string, std::string>;
  struct Count {
    std::int64_t value;
    JournalEntry journaled;
  };

  std::mutex mutex;
  std::map<Key, Count, std::less<>> counts;
  const CallSite unknown_site{"<no Python frame>", 0};
};

Ledger& ledger() {
  static auto* const instance = new Ledger; // leaked: threads may outlive static objects
  return *instance;
}

std::atomic<CallSiteSource> call_site_source = nullptr;

} // namespace

void set_call_site_source(CallSiteSource source) {
  call_site_source = source;
}

const CallSite& current_call_site() {
  const CallSiteSource source = call_site_source;
  const CallSite* site = source != nullptr ? source() : nullptr;
  return site != nullptr ? *site : ledger().unknown_site;
}

void record_finding(FindingKind kind, std::string_view op, std::string_view detail) {
  const CallSite& site = current_call_site();
  const auto key = std::tuple(kind, &site, op, detail);
  const std::scoped_lock lock(ledger().mutex);
  auto entry = ledger().counts.find(key);
  if (entry == ledger().counts.end()) {
    const JournalEntry journaled(
        {"finding", info_of(kind).name, op, detail, std::to_string(site.line), site.file});
    entry = ledger().counts.emplace(Ledger::Key(key), Ledger::Count{0, journaled}).first;
  }
  ++entry->second.value;
  entry->second.journaled.increment();
}

std::vector<Finding> findings() {
  const std::scoped_lock lock(ledger().mutex);
  std::vector<Finding> result;
  for (const auto& [key, count] : ledger().counts) {
    const auto& [kind, site, op, detail] = key;
    if (count.value > 0) {
      result.push_back({kind, op, detail, site, count.value});
    }
  }
  return result;
}

void clear_findings() {
  const std::scoped_lock lock(ledger().mutex);
  for (auto& [key, count] : ledger().counts) {
    count.value = 0; // the entry stays, or each recurrence would lengthen the journal
  }
}

} // namespace torchnpu_sim::driver
