#pragma once

#include <deque>
#include <map>

#include "driver/block.h"
#include "driver/timeline.h"

namespace torchnpu_sim::driver {

// Note [Held blocks]
// A chip keeps a freed block until the streams of `record_stream` have finished the work that they
// had at the free. When that happens depends on timing, of which there is none here. So the device
// is taken to be slower than the host, as in the jobs that use streams: work is finished once the
// host has waited for it, directly or through another stream.

/// The freed blocks that wait for other streams. The allocator's lock guards it.
class HeldBlocks {
 public:
  bool empty() const { return queues_.empty(); }

  void add(Block& block, Timeline& timeline) {
    for (const Stream stream : block.users) {
      queues_[{stream.device, stream.id}].push_back({&block, timeline.clock_of(stream)});
    }
  }

  /// Calls `release` for each block whose streams are known to have finished.
  template <class Release>
  void release_finished(Timeline& timeline, Release release) {
    release_while(release, [&](const Queue& queue) {
      return queue.size() > kMostPerStream || timeline.host_has_waited_for(queue.front().work);
    });
  }

  template <class Release>
  void release_all(Release release) {
    release_while(release, [](const Queue&) { return true; });
  }

 private:
  struct Hold {
    Block* block;
    Clock work;
  };
  using Queue = std::deque<Hold>;

  /// A host that never waits still cannot run ahead for ever. This is the length of its task queue.
  static constexpr std::size_t kMostPerStream = 4096;

  template <class Release, class Predicate>
  void release_while(Release release, Predicate oldest_is_over) {
    for (auto& [stream, queue] : queues_) {
      for (; !queue.empty() && oldest_is_over(queue); queue.pop_front()) {
        Block& block = *queue.front().block;
        std::erase(block.users, Stream{stream.first, stream.second});
        if (block.users.empty()) {
          release(block);
        }
      }
    }
    std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
  }

  std::map<std::pair<int, int>, Queue> queues_; // by device and stream
};

} // namespace torchnpu_sim::driver
