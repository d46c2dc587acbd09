// What a capture has recorded.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "device/stream_task.h"

namespace torchnpu_sim::graph {

class TaskGroup;

/// The memory that tasks use by address. It is watched, and not kept alive.
class Inputs {
 public:
  /// Watches the operands of `task`, and takes them from it.
  void take_from(StreamTask& task);
  /// Keeps all of it alive for a while. Throws if any has been freed.
  std::vector<driver::BlockRef> hold() const;
  /// The same for what is still alive.
  void hold_living(std::vector<driver::BlockRef>& blocks) const;

 private:
  struct Input {
    std::weak_ptr<void> life;
    driver::Address address;
    std::string description;
    std::string op;
    const driver::CallSite* site;
  };

  std::vector<Input> inputs_; // each with its first use
  std::set<std::weak_ptr<void>, std::owner_less<>> known_;
};

/// A step on one of the streams that took part, which are the graph's lanes.
struct Node {
  enum class Kind : std::uint8_t { Task, Mark, Wait };

  Kind kind;
  std::size_t lane;
  std::size_t marker = 0;
  std::shared_ptr<StreamTask> task = {};
};

/// It keeps its pool for as long as a graph or a suspended replay has it.
class Recording {
 public:
  Recording(driver::Stream origin, driver::PoolId pool);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  int device() const { return lanes.front().device; }

  /// Where a replay on `origin` runs a lane. No other work is on the side streams of a graph.
  driver::Stream stream_for(std::size_t lane, driver::Stream origin) const;

  const driver::PoolId pool;
  std::vector<driver::Stream> lanes; // the first is where the capture began
  std::vector<Node> nodes;           // in the program's order
  std::size_t marker_count = 0;
  Inputs inputs; // but for those of the groups
  std::vector<std::shared_ptr<const TaskGroup>> groups;
  bool may_draw = false;

 private:
  const std::size_t first_side_stream_;
};

} // namespace torchnpu_sim::graph
