#include "graph/capture.h"

#include <algorithm>

#include "device/capture_errors.h"
#include "device/marker.h"

namespace torchnpu_sim::graph {
namespace {

using at::GraphCaptureMode;
using driver::Driver;
using driver::Stream;

} // namespace

Capture::Capture(Stream origin, driver::PoolId pool, GraphCaptureMode mode)
    : mode_(mode), origin_(origin), recording_(std::make_shared<Recording>(origin, pool)) {}

std::shared_ptr<Capture> Capture::begin(Stream origin, driver::PoolId pool, GraphCaptureMode mode) {
  auto capture = std::make_shared<Capture>(origin, pool, mode);
  capture->add_lane(origin);
  return capture;
}

void Capture::add_lane(Stream stream) {
  lanes_.push_back({.known = {}, .last = {stream}, .last_site = nullptr, .open_group = nullptr});
  Driver::get().allocator(stream.device).enter_pool(stream.id, recording_->pool);
  set_recorder(stream, shared_from_this());
}

std::size_t Capture::lane_of(Stream stream) const {
  return std::ranges::find(recording_->lanes, stream) - recording_->lanes.begin();
}

void Capture::note_work(Stream stream, const driver::CallSite& site) {
  Lane& lane = lanes_.at(lane_of(stream));
  lane.last = lane.known.advance(stream);
  lane.last_site = &site;
}

void Capture::add(Stream stream, std::shared_ptr<StreamTask> task) {
  std::unique_lock lock(mutex_);
  recording_->may_draw |= task->may_draw;
  if (const std::shared_ptr<TaskGroup> group = lanes_.at(lane_of(stream)).open_group) {
    lock.unlock();
    group->add(std::move(task));
    return;
  }
  note_work(stream, task->site);
  recording_->inputs.take_from(*task);
  recording_->nodes.push_back(
      {.kind = Node::Kind::Task, .lane = lane_of(stream), .task = std::move(task)});
}

void Capture::mark(Stream stream, Marker& marker) {
  std::unique_lock lock(mutex_);
  const std::size_t lane = lane_of(stream);
  if (lanes_.at(lane).open_group != nullptr) {
    lock.unlock();
    refuse_in_task_group("Event.record");
  }
  marker.number_in_capture = recording_->marker_count++;
  markers_.push_back(lanes_[lane].known);
  recording_->nodes.push_back({Node::Kind::Mark, lane, marker.number_in_capture});
}

void Capture::wait(Stream stream, const Marker& marker) {
  constexpr const char* kOp = "Event.wait";
  const std::shared_ptr<Recorder> own = recorder_of(stream);
  if (stream.id == driver::kDefaultStream) {
    refuse_graph_mistake(
        kOp,
        "the default stream cannot be drawn into a graph capture",
        CaptureError::DefaultStream);
  }
  if ((own != nullptr && own.get() != this) || stream.device != origin_.device) {
    refuse_graph_mistake(
        kOp,
        "a stream of another device or of another capture cannot join this graph capture",
        CaptureError::Conflict);
  }
  const driver::CallSite& site = driver::current_call_site();
  std::unique_lock lock(mutex_);
  if (own == nullptr) {
    recording_->lanes.push_back(stream);
    add_lane(stream);
    note_work(stream, site);
  }
  const std::size_t lane = lane_of(stream);
  if (lanes_[lane].open_group != nullptr) {
    lock.unlock();
    refuse_in_task_group(kOp);
  }
  lanes_[lane].known.merge(markers_[marker.number_in_capture]);
  recording_->nodes.push_back({Node::Kind::Wait, lane, marker.number_in_capture});
}

bool Capture::forbids_blocking_copies() const {
  return mode_ != GraphCaptureMode::Relaxed &&
         (mode_ != GraphCaptureMode::ThreadLocal || thread_ == std::this_thread::get_id());
}

void Capture::begin_group(Stream stream) {
  auto group = std::make_shared<TaskGroup>();
  std::unique_lock lock(mutex_);
  std::shared_ptr<TaskGroup>& open = lanes_.at(lane_of(stream)).open_group;
  if (open != nullptr) {
    lock.unlock();
    refuse_graph_mistake(
        "graph_task_group_begin",
        "the stream is in a task group already",
        CaptureError::TaskGroupState);
  }
  recording_->groups.push_back(group);
  open = std::move(group);
}

std::shared_ptr<TaskGroup> Capture::end_group(Stream stream) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<TaskGroup> group = std::move(lanes_.at(lane_of(stream)).open_group);
  lock.unlock();
  if (group == nullptr) {
    refuse_graph_mistake(
        "graph_task_group_end", "the stream is in no task group", CaptureError::TaskGroupState);
  }
  add(stream, group);
  return group;
}

void Capture::check_may_end(Stream stream) const {
  constexpr const char* kOp = "NPUGraph.capture_end";
  if (stream != origin_) {
    refuse_graph_mistake(kOp, "Capture must end on the same stream it began on");
  }
  if (mode_ != GraphCaptureMode::Relaxed && thread_ != std::this_thread::get_id()) {
    refuse_graph_mistake(
        kOp,
        "a capture must end on the thread that began it, unless its mode is relaxed",
        CaptureError::WrongThread);
  }
}

void Capture::abandon() {
  const std::scoped_lock lock(mutex_);
  for (const Stream stream : recording_->lanes) {
    set_recorder(stream, nullptr);
    Driver::get().allocator(stream.device).leave_pool(stream.id);
  }
}

std::shared_ptr<const Recording> Capture::end() {
  constexpr const char* kOp = "NPUGraph.capture_end";
  abandon();
  for (const Lane& lane : lanes_) {
    if (lane.open_group != nullptr) {
      refuse_graph_mistake(kOp, "a task group has not ended", CaptureError::TaskGroupState);
    }
    if (lane.last_site != nullptr && !lanes_.front().known.covers(lane.last)) {
      const bool is_collective = lane.last.stream.id >= driver::kFirstHcclStream;
      refuse_graph_mistake(
          kOp,
          "a stream joined the capture, and was not joined back" + code_of(CaptureError::Unjoined),
          c10::str(" The capturing stream must wait for the work at ", lane.last_site->str()) +
              (is_collective ? ", with work.wait()." : ", with wait_stream or wait_event."));
    }
  }
  return recording_;
}

} // namespace torchnpu_sim::graph
