#pragma once

#include <list>
#include <optional>

#include "driver/clock.h"
#include "graph/recording.h"

namespace torchnpu_sim::graph {

/// One run of a graph. Each lane runs on a stream of its own, so that the sanitizer checks the
/// waits between them.
class Replay final : public StreamTask {
 public:
  /// Throws if an input has been freed. Like any queued work, it then keeps them until it is over.
  explicit Replay(std::shared_ptr<const Recording> recording);

  bool run(driver::Stream stream) override;
  const StreamTask& waiting_part() const override;

 private:
  bool try_to_run(const Node& node, driver::Stream origin);

  const std::shared_ptr<const Recording> recording_;
  std::vector<driver::BlockRef> inputs_;
  std::vector<std::optional<driver::Clock>> markers_; // unset until they are reached
  std::size_t next_ = 0;                              // the first node that has not been looked at
  std::list<const Node*> passed_over_;                // earlier ones, whose lanes were waiting
};

} // namespace torchnpu_sim::graph
