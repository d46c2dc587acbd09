#pragma once

#include <map>
#include <mutex>

#include "hccl/call.h"

namespace torchnpu_sim::hccl {

/// The sends or the receives of a group. Those with the same peer and tag form a channel: they run
/// in order. Different channels may finish in any order.
class Channels {
 public:
  /// The tags of a peer share its stream, because there may be any number of them.
  int stream_for(int peer) {
    const std::scoped_lock lock(mutex_);
    const auto known = streams_.find(peer);
    return known != streams_.end() ? known->second : streams_[peer] = take_hccl_stream();
  }

  /// Runs `task` on a new thread, after the channel's earlier tasks.
  std::shared_future<void> run(int peer, int tag, Task task) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(newest_, [](const auto& entry) {
      return entry.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    const std::pair channel{peer, tag};
    if (const auto busy = newest_.find(channel); busy != newest_.end()) {
      task = [earlier = busy->second, task = std::move(task)] {
        earlier.wait();
        task();
      };
    }
    return newest_[channel] = run_on_new_thread(std::move(task));
  }

  void wait_for_all() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [channel, newest] : newest_) {
      newest.wait();
    }
  }

 private:
  std::mutex mutex_;
  std::map<int, int> streams_;
  std::map<std::pair<int, int>, std::shared_future<void>> newest_; // of the busy channels
};

} // namespace torchnpu_sim::hccl
