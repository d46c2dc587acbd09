// The streams that do not run their work at once.
#pragma once

#include <c10/util/FunctionRef.h>

#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "device/stream_task.h"

namespace torchnpu_sim {

// Note [Deferred work]
// A stream defers work in two cases. While it has a Recorder, its tasks go into a graph. And once a
// task must wait for an event that is yet to be recorded, the stream is suspended: its tasks queue
// up, and the thread that ends the wait runs them. No lock is held while a task runs or is
// destroyed, since either may take the GIL.

struct Marker;

/// Takes the work of a stream in its place: a capture, or the update of a task group.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual void add(driver::Stream stream, std::shared_ptr<StreamTask> task) = 0;
  /// Puts `marker` after the work that `stream` has so far.
  virtual void mark(driver::Stream stream, Marker& marker) = 0;
  /// Makes `stream`, which need not be one of its own yet, wait for one of its own markers.
  virtual void wait(driver::Stream stream, const Marker& marker) = 0;

  virtual bool is_capture() const = 0;
  /// Whether the calling thread must make no blocking copy, on any stream.
  virtual bool forbids_blocking_copies() const = 0;
};

namespace detail {
inline constinit std::atomic<bool> any_stream_defers = false;
bool defers(driver::Stream stream);
} // namespace detail

/// False in all programs that use no graph, which thus pay for nothing else.
inline bool any_stream_defers() {
  return detail::any_stream_defers.load(std::memory_order_relaxed);
}
/// Whether the calling thread must `submit` its work for `stream`.
inline bool defers(driver::Stream stream) {
  return any_stream_defers() && detail::defers(stream);
}

/// Null if there is none, and within a task.
std::shared_ptr<Recorder> recorder_of(driver::Stream stream);
void set_recorder(driver::Stream stream, std::shared_ptr<Recorder> recorder);
bool is_capturing(driver::Stream stream);
/// Of the thread's current stream. Does not start the devices.
bool is_capturing();

/// Records `task`, or runs it after the stream's earlier tasks. Throws what the tasks throw that it
/// runs, which may be those of other streams.
void submit(driver::Stream stream, std::shared_ptr<StreamTask> task);
/// A task calls this when it has done what others may wait for.
void wake_waiting_tasks();

/// Blocks until `done`, which asks about the tasks of `stream`. Throws if that can never be.
void await_tasks(std::string_view op, driver::Stream stream, c10::function_ref<bool()> done);
/// Whether tasks are queued.
bool is_suspended(driver::Stream stream);
/// Whether a queued task of any stream may draw random numbers.
bool has_queued_draws();
std::vector<driver::Stream> deferring_streams();

/// What the interpreter must tell a thread that is about to block.
struct HostThreads {
  bool (*has_others)();                             // which might record an event
  void (*block)(c10::function_ref<void()> waiting); // lets those run meanwhile
};
void set_host_threads(const HostThreads* threads);

} // namespace torchnpu_sim
