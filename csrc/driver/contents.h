#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>

namespace torchnpu_sim::driver {

/// What bytes are worth in a plan, from the best to the worst.
enum class Content : std::uint8_t {
  Known,   // what a computed run would have
  Guessed, // values that stem from made-up ones
  Hollow,  // no values
};

/// The content of each range of one allocation, which may be a flat buffer of many tensors.
class Contents {
 public:
  /// The worst in [begin, end).
  Content of(std::size_t begin, std::size_t end) const {
    Content worst = at(begin);
    for (auto next = starts_.upper_bound(begin); next != starts_.end() && next->first < end;
         ++next) {
      worst = std::max(worst, next->second);
    }
    return worst;
  }

  void set(std::size_t begin, std::size_t end, Content content) {
    const Content before = begin > 0 ? at(begin - 1) : Content::Known;
    const Content after = at(end);
    starts_.erase(starts_.lower_bound(begin), starts_.upper_bound(end));
    if (before != content) {
      starts_.emplace(begin, content);
    }
    if (after != content) {
      starts_.emplace(end, after);
    }
  }

 private:
  Content at(std::size_t offset) const {
    const auto next = starts_.upper_bound(offset);
    return next == starts_.begin() ? Content::Known : std::prev(next)->second;
  }

  std::map<std::size_t, Content> starts_; // each holds until the next
};

} // namespace torchnpu_sim::driver
