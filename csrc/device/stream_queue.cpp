#include "device/stream_queue.h"

#include <c10/core/AutogradState.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <mutex>

#include "device/capture_errors.h"

namespace torchnpu_sim {
namespace {

using driver::Stream;

/// How long a wait gives the other threads to record an event, if no task runs meanwhile.
constexpr std::chrono::seconds kPatience{10};

struct Queue {
  std::shared_ptr<Recorder> recorder;
  std::deque<std::shared_ptr<StreamTask>> tasks;
  bool is_running = false; // a thread is at its first task
};

struct Queues {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::pair<int, int>, Queue> by_stream; // only those that defer
  std::uint64_t wakings = 0;
  std::uint64_t runs = 0;

  static Queues& get() {
    static auto* const instance = new Queues;
    return *instance;
  }

  Queue* find(Stream stream) {
    const auto entry = by_stream.find({stream.device, stream.id});
    return entry != by_stream.end() ? &entry->second : nullptr;
  }
  Queue& add(Stream stream) {
    detail::any_stream_defers = true;
    return by_stream[{stream.device, stream.id}];
  }
  void drop_idle() {
    std::erase_if(by_stream, [](const auto& entry) {
      return entry.second.recorder == nullptr && entry.second.tasks.empty();
    });
    detail::any_stream_defers = !by_stream.empty();
  }
};

constinit std::atomic<const HostThreads*> host_threads = nullptr;

/// Returns false if the task must wait. One that fails is over.
bool try_to_run(StreamTask& task, Stream stream, std::exception_ptr& first_failure) {
  try {
    const RunningTask running(task, stream, /*is_captured=*/false);
    return task.run(stream);
  } catch (const std::exception&) {
    first_failure = first_failure ? first_failure : std::current_exception();
    return true;
  }
}

/// Returns false if there was no task to start, or if it must wait.
bool run_first_task(Stream stream, std::exception_ptr& first_failure) {
  Queues& queues = Queues::get();
  std::shared_ptr<StreamTask> task; // outlives the lock
  std::unique_lock lock(queues.mutex);
  Queue* queue = queues.find(stream);
  if (queue == nullptr || queue->tasks.empty() || std::exchange(queue->is_running, true)) {
    return false;
  }
  task = queue->tasks.front();
  lock.unlock();
  const bool is_over = try_to_run(*task, stream, first_failure);
  lock.lock();
  queue->is_running = false;
  if (is_over) {
    queue->tasks.pop_front();
    queues.drop_idle();
  }
  ++queues.runs;
  queues.changed.notify_all();
  return is_over;
}

std::uint64_t wakings() {
  const std::scoped_lock lock(Queues::get().mutex);
  return Queues::get().wakings;
}

/// Runs the queue of `first`, and then all queues for as long as tasks have been woken since
/// `seen`.
void run_ready_tasks(Stream first, std::uint64_t seen, std::exception_ptr& first_failure) {
  for (std::vector streams{first}; !streams.empty();) {
    for (const Stream stream : streams) {
      while (run_first_task(stream, first_failure)) {
      }
    }
    const std::uint64_t before = std::exchange(seen, wakings());
    streams = seen != before ? deferring_streams() : std::vector<Stream>();
  }
}

/// The line of a wait that holds `stream` up. Needs the lock, and no task may be running.
std::string first_wait_of(Stream stream) {
  const Queue* queue = Queues::get().find(stream);
  const bool is_stuck = queue != nullptr && !queue->tasks.empty();
  return is_stuck ? queue->tasks.front()->waiting_part().site.str() : "an unknown line";
}

} // namespace

bool detail::defers(Stream stream) {
  Queues& queues = Queues::get();
  const std::scoped_lock lock(queues.mutex);
  return RunningTask::current() == nullptr && queues.find(stream) != nullptr;
}

std::shared_ptr<Recorder> recorder_of(Stream stream) {
  if (!any_stream_defers() || RunningTask::current() != nullptr) {
    return nullptr;
  }
  Queues& queues = Queues::get();
  const std::scoped_lock lock(queues.mutex);
  const Queue* queue = queues.find(stream);
  return queue != nullptr ? queue->recorder : nullptr;
}

void set_recorder(Stream stream, std::shared_ptr<Recorder> recorder) {
  Queues& queues = Queues::get();
  const std::scoped_lock lock(queues.mutex);
  queues.add(stream).recorder.swap(recorder);
  queues.drop_idle();
}

bool is_capturing(Stream stream) {
  const std::shared_ptr<Recorder> recorder = recorder_of(stream);
  return recorder != nullptr && recorder->is_capture();
}

bool is_capturing() {
  return is_capturing(driver::selection.stream(driver::selection.device));
}

void submit(Stream stream, std::shared_ptr<StreamTask> task) {
  // See Note [Backward on the calling thread].
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  if (const std::shared_ptr<Recorder> recorder = recorder_of(stream)) {
    recorder->add(stream, std::move(task));
    return;
  }
  // A task that need not wait never enters the queue, so the work of other threads does not either.
  const std::uint64_t seen = wakings();
  std::exception_ptr failure;
  if (is_suspended(stream) || !try_to_run(*task, stream, failure)) {
    Queues& queues = Queues::get();
    const std::scoped_lock lock(queues.mutex);
    queues.add(stream).tasks.push_back(std::move(task));
  }
  run_ready_tasks(stream, seen, failure);
  if (failure) {
    std::rethrow_exception(failure);
  }
}

bool has_queued_draws() {
  if (!any_stream_defers()) {
    return false;
  }
  Queues& queues = Queues::get();
  const std::scoped_lock lock(queues.mutex);
  return std::ranges::any_of(queues.by_stream, [](const auto& entry) {
    return std::ranges::any_of(entry.second.tasks, &StreamTask::may_draw);
  });
}

void wake_waiting_tasks() {
  const std::scoped_lock lock(Queues::get().mutex);
  ++Queues::get().wakings;
}

bool is_suspended(Stream stream) {
  Queues& queues = Queues::get();
  const std::scoped_lock lock(queues.mutex);
  const Queue* queue = queues.find(stream);
  return RunningTask::current() == nullptr && queue != nullptr && !queue->tasks.empty();
}

std::vector<Stream> deferring_streams() {
  Queues& queues = Queues::get();
  const std::scoped_lock lock(queues.mutex);
  std::vector<Stream> streams;
  streams.reserve(queues.by_stream.size());
  for (const auto& [stream, queue] : queues.by_stream) {
    streams.push_back({stream.first, stream.second});
  }
  return streams;
}

void await_tasks(std::string_view op, Stream stream, c10::function_ref<bool()> done) {
  if (done()) {
    return;
  }
  Queues& queues = Queues::get();
  const HostThreads& threads = *host_threads;
  const auto patience = threads.has_others() ? kPatience : std::chrono::seconds(0);
  const auto is_running = [](const auto& entry) { return entry.second.is_running; };
  std::string stuck_at;
  threads.block([&] {
    for (std::unique_lock lock(queues.mutex); stuck_at.empty();) {
      const std::uint64_t seen = queues.runs;
      lock.unlock();
      if (done()) {
        return;
      }
      lock.lock();
      if (!queues.changed.wait_for(lock, patience, [&] { return queues.runs != seen; }) &&
          std::ranges::none_of(queues.by_stream, is_running)) {
        stuck_at = first_wait_of(stream);
      }
    }
  });
  if (!stuck_at.empty()) {
    refuse_graph_mistake(
        op,
        "the host would wait for ever, since the stream waits for an ExternalEvent that has not "
        "been recorded",
        " The stream stopped at " + stuck_at + ". Record the event on another stream first.");
  }
}

void set_host_threads(const HostThreads* threads) {
  host_threads = threads;
}

} // namespace torchnpu_sim
