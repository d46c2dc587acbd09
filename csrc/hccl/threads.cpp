#include "hccl/threads.h"

#include <c10/core/InferenceMode.h>

#include <map>
#include <optional>
#include <utility>

namespace torchnpu_sim::hccl {
namespace {

void run_queued(QueuedTask entry) {
  try {
    const c10::InferenceMode may_write_any_tensor;
    std::exchange(entry.task, nullptr)();
    entry.done.set_value();
  } catch (...) {
    entry.done.set_exception(std::current_exception());
  }
}

} // namespace

TaskQueue::TaskQueue()
    : thread_([this] {
        for (QueuedTask entry = pop(); entry.task; entry = pop()) {
          run_queued(std::move(entry));
        }
      }) {}

TaskQueue::~TaskQueue() {
  push(nullptr);
  thread_.join();
}

std::shared_future<void> TaskQueue::push(Task task) {
  const std::scoped_lock lock(mutex_);
  entries_.push_back({std::move(task), {}});
  pushed_.notify_one();
  return entries_.back().done.get_future();
}

QueuedTask TaskQueue::pop() {
  std::unique_lock lock(mutex_);
  pushed_.wait(lock, [this] { return !entries_.empty(); });
  QueuedTask entry = std::move(entries_.front());
  entries_.pop_front();
  return entry;
}

struct KeyedTaskQueues::State {
  std::mutex mutex;
  std::condition_variable idle;
  std::map<Key, std::deque<QueuedTask>> busy; // each has a thread

  /// The key's next task. If it has none, it is no longer busy.
  std::optional<QueuedTask> pop(Key key) {
    const std::scoped_lock lock(mutex);
    std::deque<QueuedTask>& entries = busy.at(key);
    if (entries.empty()) {
      busy.erase(key);
      idle.notify_all();
      return std::nullopt;
    }
    QueuedTask entry = std::move(entries.front());
    entries.pop_front();
    return entry;
  }
};

KeyedTaskQueues::KeyedTaskQueues() : state_(std::make_shared<State>()) {}

std::shared_future<void> KeyedTaskQueues::push(Key key, Task task) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->busy.contains(key)) {
    std::thread([state = state_, key] {
      while (std::optional<QueuedTask> entry = state->pop(key)) {
        run_queued(std::move(*entry));
      }
    }).detach();
  }
  return state_->busy[key].emplace_back(QueuedTask{std::move(task), {}}).done.get_future();
}

void KeyedTaskQueues::wait_until_idle() {
  std::unique_lock lock(state_->mutex);
  state_->idle.wait(lock, [this] { return state_->busy.empty(); });
}

} // namespace torchnpu_sim::hccl
