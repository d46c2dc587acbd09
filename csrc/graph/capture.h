#pragma once

#include <ATen/core/GraphImplInterface.h>

#include <mutex>
#include <thread>

#include "device/stream_queue.h"
#include "driver/clock.h"
#include "graph/recording.h"
#include "graph/task_group.h"

namespace torchnpu_sim::graph {

/// Records the work of a stream, and of those that wait for it, from `begin` to `end`.
class Capture final : public Recorder, public std::enable_shared_from_this<Capture> {
 public:
  Capture(driver::Stream origin, driver::PoolId pool, at::GraphCaptureMode mode);

  static std::shared_ptr<Capture> begin(
      driver::Stream origin, driver::PoolId pool, at::GraphCaptureMode mode);
  /// Throws, and goes on capturing, unless the calling thread may end the capture on `stream`.
  void check_may_end(driver::Stream stream) const;
  /// Frees the streams, even if it throws because the graph is not complete.
  std::shared_ptr<const Recording> end();
  void abandon();

  void begin_group(driver::Stream stream);
  std::shared_ptr<TaskGroup> end_group(driver::Stream stream);

  void add(driver::Stream stream, std::shared_ptr<StreamTask> task) override;
  void mark(driver::Stream stream, Marker& marker) override;
  void wait(driver::Stream stream, const Marker& marker) override;
  bool is_capture() const override { return true; }
  bool forbids_blocking_copies() const override;

 private:
  struct Lane {
    driver::Clock known;               // the nodes that come before its next one
    driver::Stamp last;                // its own last node that needs to be joined
    const driver::CallSite* last_site; // of that node
    std::shared_ptr<TaskGroup> open_group;
  };

  void add_lane(driver::Stream stream);
  std::size_t lane_of(driver::Stream stream) const;
  void note_work(driver::Stream stream, const driver::CallSite& site);

  const at::GraphCaptureMode mode_;
  const std::thread::id thread_ = std::this_thread::get_id();
  const driver::Stream origin_;
  std::mutex mutex_; // never held while an error is reported, which takes the GIL
  const std::shared_ptr<Recording> recording_;
  std::vector<Lane> lanes_;
  std::vector<driver::Clock> markers_; // what a wait for each learns
};

} // namespace torchnpu_sim::graph
