// torch's graph interface, behind torch.npu.NPUGraph and torch.accelerator.Graph.

#include <ATen/core/GraphImplInterface.h>
#include <c10/util/env.h>

#include <fstream>
#include <iomanip>

#include "device/capture_errors.h"
#include "graph/capture.h"
#include "graph/replay.h"

namespace torchnpu_sim::graph {
namespace {

using driver::Driver;
using driver::selection;

void check_settings_allow_capture(const char* op, int device) {
  if (!Driver::get().settings().chip->family->limited) {
    return;
  }
  if (c10::utils::get_env("TASK_QUEUE_ENABLE") == "2") {
    refuse_graph_mistake(
        op,
        "TASK_QUEUE_ENABLE = 2 is not supported during NPU graph capture",
        " Set it to 1 or 0.");
  }
  if (Driver::get().allocator(device).config().expandable_pinned_memory) {
    refuse_graph_mistake(
        op,
        "graph capture is not supported when pin_memory_expandable_segments=True",
        " Take it out of PYTORCH_NPU_ALLOC_CONF.");
  }
}

/// One JSON object for each kernel, and for each other task.
void describe(std::ostream& out, const StreamTask& task, driver::Stream stream, bool& is_first) {
  if (const auto* group = dynamic_cast<const TaskGroup*>(&task)) {
    for (const auto kernels = group->kernels(); const auto& kernel : kernels->tasks) {
      describe(out, *kernel, stream, is_first);
    }
    return;
  }
  out << (std::exchange(is_first, false) ? "\n" : ",\n") << R"(  {"name": )"
      << std::quoted(task.name) << R"(, "stream": )" << stream.id << R"(, "line": )"
      << std::quoted(task.site.str()) << "}";
}

class Graph final : public at::GraphImplInterface {
 public:
  explicit Graph(const at::GraphImplArgs& /*args*/) {}
  ~Graph() override { reset(); }

  void capture_begin(at::MempoolId_t pool, at::GraphCaptureMode mode) override {
    constexpr const char* kOp = "NPUGraph.capture_begin";
    const driver::Stream stream = selection.stream(selection.device);
    check_settings_allow_capture(kOp, stream.device);
    if (recording_ != nullptr) {
      refuse_graph_mistake(
          kOp, "this instance already owns a captured graph", " Reset it, or make a new one.");
    }
    if (stream.id == driver::kDefaultStream) {
      refuse_graph_mistake(
          kOp,
          "NPU graphs must be captured on a non-default stream",
          " They can be replayed on the default one.");
    }
    if (capture_ != nullptr || recorder_of(stream) != nullptr) {
      refuse_graph_mistake(
          kOp, "the graph or the stream is capturing already", CaptureError::StreamCaptured);
    }
    TORCH_CHECK_VALUE(
        pool.first == 0 || pool.second == 0, "A pool comes from graph_pool_handle() or pool().");
    static constinit std::atomic<unsigned long long> private_pools = 0;
    const bool is_given = pool != at::MempoolId_t();
    capture_ = Capture::begin(stream, is_given ? pool : at::MempoolId_t(++private_pools, 0), mode);
  }

  void capture_end() override {
    if (capture_ == nullptr) {
      refuse_graph_mistake(
          "NPUGraph.capture_end", "the graph is not capturing", CaptureError::StreamNotCaptured);
    }
    capture_->check_may_end(selection.stream(selection.device));
    recording_ = std::exchange(capture_, nullptr)->end();
  }

  void instantiate() override {}

  void replay() override {
    constexpr const char* kOp = "NPUGraph.replay";
    const std::shared_ptr<const Recording> recording = captured(kOp);
    const driver::Stream stream = selection.stream(recording->device());
    if (recorder_of(stream) != nullptr) {
      refuse_graph_mistake(
          kOp, "a graph cannot be replayed during NPU graph capture", CaptureError::StreamCaptured);
    }
    submit(stream, std::make_shared<Replay>(recording));
  }

  void reset() override {
    if (const auto capture = std::exchange(capture_, nullptr); capture && Driver::started()) {
      capture->abandon();
    }
    recording_.reset();
  }

  at::MempoolId_t pool() const override { return captured("NPUGraph.pool")->pool; }

  void enable_debug_mode() override {} // a dump needs none

  void debug_dump(const std::string& path) override {
    if (recording_ == nullptr) {
      TORCH_WARN("Called NPUGraph.debug_dump without a preceding successful capture.");
      return;
    }
    std::ofstream file(path);
    file << "[";
    for (bool is_first = true; const Node& node : recording_->nodes) {
      if (node.task != nullptr) {
        describe(file, *node.task, recording_->lanes[node.lane], is_first);
      }
    }
    file << "\n]\n" << std::flush;
    TORCH_CHECK(file.good(), "NPUGraph.debug_dump: cannot write ", path);
  }

 private:
  const std::shared_ptr<const Recording>& captured(const char* op) const {
    if (recording_ == nullptr) {
      refuse_graph_mistake(op, "called without a preceding successful capture");
    }
    return recording_;
  }

  std::shared_ptr<Capture> capture_; // while it goes on
  std::shared_ptr<const Recording> recording_;
};

} // namespace
} // namespace torchnpu_sim::graph

namespace at {
REGISTER_GRAPH_IMPL(NPU, torchnpu_sim::graph::Graph)
} // namespace at
