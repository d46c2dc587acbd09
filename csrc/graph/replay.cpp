#include "graph/replay.h"

#include <ATen/record_function.h>

#include "device/synchronize.h"
#include "driver/stream_turn.h"
#include "graph/task_group.h"

namespace torchnpu_sim::graph {

Replay::Replay(std::shared_ptr<const Recording> recording)
    : StreamTask("NPUGraph.replay", Kind::Other),
      recording_(std::move(recording)),
      inputs_(recording_->inputs.hold()),
      markers_(recording_->marker_count) {
  may_draw = recording_->may_draw;
  for (const auto& group : recording_->groups) { // an update may yet replace one that is freed
    group->kernels()->inputs.hold_living(inputs_);
  }
}

bool Replay::try_to_run(const Node& node, driver::Stream origin) {
  const driver::Stream stream = recording_->stream_for(node.lane, origin);
  if (node.kind == Node::Kind::Task) {
    const RunningTask running(*node.task, stream, /*is_captured=*/true);
    return node.task->run(stream);
  }
  std::optional<driver::Clock>& marker = markers_[node.marker];
  if (node.kind == Node::Kind::Mark) {
    marker = clock_of(stream);
  } else if (marker.has_value()) {
    stream_wait(stream, *marker);
  }
  return marker.has_value();
}

/// Goes in the program's order. A lane that waits holds up only itself.
bool Replay::run(driver::Stream stream) {
  // The profiler lists a kernel only under an operator.
  RECORD_FUNCTION("NPUGraph.replay", c10::ArrayRef<const c10::IValue>());
  const driver::StreamTurn turn(stream); // no other thread's kernel comes in between
  const std::vector<Node>& nodes = recording_->nodes;
  std::vector<bool> waits(recording_->lanes.size());
  std::size_t waiting_lanes = 0;
  const auto runs = [&](const Node* node) {
    if (!waits[node->lane] && !try_to_run(*node, stream)) {
      waits[node->lane] = true;
      ++waiting_lanes;
    }
    return !waits[node->lane];
  };
  for (auto node = passed_over_.begin(); node != passed_over_.end();) {
    node = runs(*node) ? passed_over_.erase(node) : std::next(node);
  }
  for (; next_ < nodes.size() && waiting_lanes < waits.size(); ++next_) {
    if (!runs(&nodes[next_])) {
      passed_over_.push_back(&nodes[next_]);
    }
  }
  return passed_over_.empty();
}

const StreamTask& Replay::waiting_part() const {
  if (passed_over_.empty() || passed_over_.front()->task == nullptr) {
    return *this;
  }
  return *passed_over_.front()->task;
}

} // namespace torchnpu_sim::graph
