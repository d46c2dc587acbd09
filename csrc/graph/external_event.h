#pragma once

#include <atomic>
#include <memory>

#include "driver/stream.h"

namespace torchnpu_sim::graph {

/// A flag that a stream can wait for before it is recorded, from within a graph or outside one.
/// On a real chip, as with a recent CANN, the wait clears it. On the ideal one only `reset` does.
class ExternalEvent {
 public:
  struct Flag;

  ExternalEvent();

  void record(driver::Stream stream);
  void wait(driver::Stream stream);
  void reset(driver::Stream stream);

 private:
  std::shared_ptr<Flag> flag_;
  std::atomic<bool> has_wait_ = false; // since the last record was given to a stream
};

} // namespace torchnpu_sim::graph
