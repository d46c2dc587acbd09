#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "driver/stream.h"

namespace torchnpu_sim::driver {

/// A point in the work of `stream`. Ticks rise from 1.
struct Stamp {
  Stream stream;
  std::uint64_t tick = 0;
};

/// A vector clock: for each stream, the last kernel that is known to have finished.
class Clock {
 public:
  bool covers(const Stamp& stamp) const {
    const auto entry = std::ranges::find(stamps_, stamp.stream, &Stamp::stream);
    return entry != stamps_.end() && entry->tick >= stamp.tick;
  }

  bool covers(const Clock& other) const {
    return std::ranges::all_of(other.stamps_, [&](const Stamp& stamp) { return covers(stamp); });
  }

  Stamp advance(Stream stream) { return {stream, ++tick_of(stream)}; }

  void merge(const Clock& other) {
    for (const Stamp& stamp : other.stamps_) {
      std::uint64_t& tick = tick_of(stamp.stream);
      tick = std::max(tick, stamp.tick);
    }
  }

 private:
  std::uint64_t& tick_of(Stream stream) {
    const auto entry = std::ranges::find(stamps_, stream, &Stamp::stream);
    return entry != stamps_.end() ? entry->tick : stamps_.emplace_back(Stamp{stream, 0}).tick;
  }

  std::vector<Stamp> stamps_; // programs use few streams, so a search beats a table
};

} // namespace torchnpu_sim::driver
