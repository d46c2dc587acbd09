#include "graph/task_group.h"

#include <algorithm>

#include "device/capture_errors.h"
#include "graph/capture.h"

namespace torchnpu_sim::graph {
namespace {

using driver::Stream;

std::string names_of(const TaskGroup::Kernels& kernels) {
  std::vector<std::string> names;
  names.reserve(kernels.tasks.size());
  for (const auto& task : kernels.tasks) {
    names.push_back(task->name);
  }
  return "[" + c10::Join(", ", names) + "]";
}

void add_kernel(TaskGroup::Kernels& kernels, std::shared_ptr<StreamTask> task) {
  if (task->kind != StreamTask::Kind::Kernel) {
    refuse_in_task_group(task->name);
  }
  kernels.inputs.take_from(*task);
  kernels.tasks.push_back(std::move(task));
}

struct Update final : Recorder {
  explicit Update(std::shared_ptr<TaskGroup> group) : group(std::move(group)) {}

  void add(Stream /*stream*/, std::shared_ptr<StreamTask> task) override {
    for (const StreamTask::Operand& operand : task->operands) {
      if (operand.written && operand.block->segment->pool == nullptr) {
        kernels->results.push_back(operand.block);
      }
    }
    add_kernel(*kernels, std::move(task));
  }
  void mark(Stream /*stream*/, Marker& /*marker*/) override {
    refuse_in_task_group("Event.record");
  }
  void wait(Stream /*stream*/, const Marker& /*marker*/) override {
    refuse_in_task_group("Event.wait");
  }
  bool is_capture() const override { return false; }
  bool forbids_blocking_copies() const override { return false; }

  const std::shared_ptr<TaskGroup> group;
  const std::shared_ptr<TaskGroup::Kernels> kernels = std::make_shared<TaskGroup::Kernels>();
};

std::shared_ptr<Capture> capture_of(const char* op, Stream stream) {
  std::shared_ptr<Capture> capture = std::dynamic_pointer_cast<Capture>(recorder_of(stream));
  if (capture == nullptr) {
    refuse_graph_mistake(op, "the stream is in no graph capture", CaptureError::StreamNotCaptured);
  }
  return capture;
}

} // namespace

void TaskGroup::add(std::shared_ptr<StreamTask> task) {
  add_kernel(*kernels_, std::move(task));
}

std::shared_ptr<const TaskGroup::Kernels> TaskGroup::kernels() const {
  const std::scoped_lock lock(mutex_);
  return kernels_;
}

void TaskGroup::replace(std::shared_ptr<Kernels> kernels) {
  const std::scoped_lock lock(mutex_);
  kernels_.swap(kernels); // the old ones die after the lock
}

/// Its inputs are checked only now, since an update may come after the replay has begun.
bool TaskGroup::run(Stream stream) {
  const std::shared_ptr<const Kernels> present = kernels();
  const std::vector<driver::BlockRef> inputs = present->inputs.hold();
  for (const auto& task : present->tasks) {
    const RunningTask running(*task, stream, /*is_captured=*/true);
    task->run(stream);
  }
  return true;
}

void begin_task_group(Stream stream) {
  capture_of("graph_task_group_begin", stream)->begin_group(stream);
}

TaskGroupHandle end_task_group(Stream stream) {
  return {capture_of("graph_task_group_end", stream)->end_group(stream)};
}

void begin_task_update(Stream stream, const TaskGroupHandle& handle) {
  constexpr const char* kOp = "graph_task_update_begin";
  std::shared_ptr<TaskGroup> group = handle.group.lock();
  if (group == nullptr) {
    refuse_graph_mistake(
        kOp, "the handle is of no task group, or its graph has been reset or freed");
  }
  if (recorder_of(stream) != nullptr) {
    refuse_graph_mistake(
        kOp, "the stream is in a graph capture or in another update", CaptureError::TaskGroupState);
  }
  set_recorder(stream, std::make_shared<Update>(std::move(group)));
}

void end_task_update(Stream stream) {
  constexpr const char* kOp = "graph_task_update_end";
  const auto update = std::dynamic_pointer_cast<Update>(recorder_of(stream));
  if (update == nullptr) {
    refuse_graph_mistake(kOp, "the stream is in no update", CaptureError::TaskGroupState);
  }
  set_recorder(stream, nullptr);
  const std::string captured = names_of(*update->group->kernels());
  if (const std::string given = names_of(*update->kernels); given != captured) {
    refuse_graph_mistake(
        kOp,
        "an update must have the same number and kinds of operators as its task group",
        c10::str(" The group has ", captured, ", and the update ", given, "."));
  }
  const auto replace = [update](Stream) { update->group->replace(update->kernels); };
  submit(stream, std::make_shared<PlainTask>(kOp, StreamTask::Kind::Other, replace));
}

void refuse_in_task_group(std::string_view op) {
  refuse_graph_mistake(
      op, "a task group and its updates can hold only operators", CaptureError::TaskGroupState);
}

} // namespace torchnpu_sim::graph
