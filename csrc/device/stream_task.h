// Work that a stream does later than it was given.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {

/// A graph runs its tasks many times, and on any stream.
class StreamTask {
 public:
  enum class Kind : std::uint8_t { Kernel, Other };

  /// Device memory that the task reaches by address.
  struct Operand {
    driver::BlockRef block;
    std::string description;
    bool written;
  };

  StreamTask(std::string_view name, Kind kind)
      : name(name), kind(kind), site(driver::current_call_site()) {}
  virtual ~StreamTask() = default;

  /// Does the work. Returns false if it waits for an event; it is then called again.
  virtual bool run(driver::Stream stream) = 0;
  /// The task that `run` has stopped at.
  virtual const StreamTask& waiting_part() const { return *this; }

  const std::string name;
  const Kind kind;
  const driver::CallSite& site;
  bool may_draw = false;         // random numbers
  std::vector<Operand> operands; // a graph takes them away, since it keeps no input alive
};

/// A task that never waits.
class PlainTask final : public StreamTask {
 public:
  using Work = std::function<void(driver::Stream)>;

  PlainTask(std::string_view name, Kind kind, Work work = {})
      : StreamTask(name, kind), work(std::move(work)) {}

  bool run(driver::Stream stream) override {
    work(stream);
    return true;
  }

  Work work;
};

/// While one lives, the thread is running `task` on `stream`. Whatever it launches runs at once,
/// and whatever it allocates is scratch memory.
class RunningTask {
 public:
  RunningTask(const StreamTask& task, driver::Stream stream, bool is_captured)
      : task(task),
        is_captured(is_captured),
        outer_(std::exchange(current_, this)),
        outer_site_(std::exchange(driver::deferred_call_site, &task.site)),
        outer_selection_(driver::selection) {
    driver::selection.device = stream.device;
    driver::selection.streams[stream.device] = stream.id;
  }
  RunningTask(const RunningTask&) = delete;
  RunningTask& operator=(const RunningTask&) = delete;
  ~RunningTask() {
    driver::selection = outer_selection_;
    driver::deferred_call_site = outer_site_;
    current_ = outer_;
  }

  /// The innermost, or null.
  static const RunningTask* current() { return current_; }

  const StreamTask& task;
  const bool is_captured;

 private:
  static inline thread_local constinit const RunningTask* current_ = nullptr;

  const RunningTask* outer_;
  const driver::CallSite* outer_site_;
  driver::Selection outer_selection_;
};

} // namespace torchnpu_sim
