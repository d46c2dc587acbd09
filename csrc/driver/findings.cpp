#include "driver/findings.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "driver/journal.h"

namespace torchnpu_sim::driver {
namespace {

struct Ledger {
  std::mutex mutex;
  std::map<Finding, JournalEntry> entries; // never erased, or a recurrence would journal another
  std::array<std::map<const Finding*, std::int64_t>, 2> counts; // by Reader
};

/// Leaked, since threads may outlive static objects. A forked child starts with an empty one.
Ledger& ledger() {
  static Ledger* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new Ledger; });
    return new Ledger;
  }();
  return *instance;
}

const CallSite& or_unknown(const CallSite* site) {
  static const auto* const unknown = new CallSite{"<no Python frame>", 0};
  return site != nullptr ? *site : *unknown;
}

std::atomic<const Locator*> current_locator = nullptr;
thread_local constinit std::int64_t errors_found = 0;

} // namespace

void set_locator(const Locator* locator) {
  current_locator = locator;
}

const CallSite& current_call_site() {
  if (deferred_call_site != nullptr) {
    return *deferred_call_site;
  }
  const Locator* locator = current_locator;
  return or_unknown(locator != nullptr ? locator->site() : nullptr);
}

Origin current_origin() {
  const Locator* locator = current_locator;
  return locator != nullptr ? locator->origin() : Origin{};
}

std::int64_t errors_found_by_this_thread() {
  return errors_found;
}

std::vector<std::string> Finding::fields() const {
  const CallSite& site = or_unknown(origin.site);
  const CallSite* user = origin.user_site;
  return {
      std::string(info_of(kind).name),
      op,
      detail,
      site.file,
      std::to_string(site.line),
      user != nullptr ? user->file : "",
      user != nullptr ? std::to_string(user->line) : "",
      origin.package,
      origin.function,
      origin.autograd_node,
      origin.test,
      origin.expects_errors ? "1" : ""};
}

void record_finding(FindingKind kind, std::string_view op, std::string_view detail) {
  Finding finding{kind, std::string(op), std::string(detail), current_origin()};
  errors_found += info_of(kind).raises ? 1 : 0;
  finding.origin.expects_errors &= info_of(kind).raises;
  const std::scoped_lock lock(ledger().mutex);
  const auto [entry, is_new] = ledger().entries.try_emplace(std::move(finding));
  if (is_new) {
    entry->second = JournalEntry("finding", entry->first.fields());
  }
  entry->second.increment();
  for (auto& counts : ledger().counts) {
    ++counts[&entry->first];
  }
}

std::vector<std::pair<Finding, std::int64_t>> findings(Reader reader, bool clear) {
  const std::scoped_lock lock(ledger().mutex);
  auto& counts = ledger().counts.at(static_cast<std::size_t>(reader));
  std::vector<std::pair<Finding, std::int64_t>> result;
  result.reserve(counts.size());
  for (const auto& [finding, count] : counts) {
    result.emplace_back(*finding, count);
  }
  if (clear) {
    counts.clear();
  }
  return result;
}

} // namespace torchnpu_sim::driver
