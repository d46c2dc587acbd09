// Kernels of a graph that can be replaced between replays, for the sake of their host arguments.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "graph/recording.h"

namespace torchnpu_sim::graph {

class TaskGroup final : public StreamTask {
 public:
  struct Kernels {
    std::vector<std::shared_ptr<StreamTask>> tasks;
    Inputs inputs;
    std::vector<driver::BlockRef> results; // of an update, which are in no graph's pool
  };

  TaskGroup() : StreamTask("task group", Kind::Other) {}

  /// While the group is being captured.
  void add(std::shared_ptr<StreamTask> task);
  std::shared_ptr<const Kernels> kernels() const;
  void replace(std::shared_ptr<Kernels> kernels);

  bool run(driver::Stream stream) override;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<Kernels> kernels_ = std::make_shared<Kernels>();
};

/// What the program holds of a group. It does not keep the graph alive.
struct TaskGroupHandle {
  std::weak_ptr<TaskGroup> group;
};

void begin_task_group(driver::Stream stream);
TaskGroupHandle end_task_group(driver::Stream stream);

/// Between these two, the kernels given to `stream` do not run, but replace those of the group.
void begin_task_update(driver::Stream stream, const TaskGroupHandle& handle);
void end_task_update(driver::Stream stream);

[[noreturn]] void refuse_in_task_group(std::string_view op);

} // namespace torchnpu_sim::graph
