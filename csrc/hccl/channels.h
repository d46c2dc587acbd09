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

  /// Runs `task` after the channel's earlier tasks.
  std::shared_future<void> run(int peer, int tag, Task task) {
    return queues_.push({peer, tag}, std::move(task));
  }

  void wait_for_all() { queues_.wait_until_idle(); }

 private:
  std::mutex mutex_;
  std::map<int, int> streams_;
  KeyedTaskQueues queues_;
};

} // namespace torchnpu_sim::hccl
