// Note [Why hccl has threads]
// Kernels run at their launch, but a collective cannot: it needs the other ranks, which may be
// waiting for something that this rank does next. So each group runs its collectives in order on a
// thread of its own, and each channel of sends or receives has a thread too, while it is busy.
// These threads see only CPU aliases. They never run a kernel, a callback or Python, and Gloo does
// not inherit the caller's thread-local Python objects, which it might release while Python exits.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

namespace torchnpu_sim::hccl {

/// A task is destroyed before its future is ready, so what it holds never outlives a wait.
using Task = std::function<void()>;

struct QueuedTask {
  Task task;
  std::promise<void> done;
};

/// Runs tasks one after another. The destructor waits for all of them.
class TaskQueue {
 public:
  TaskQueue();
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;
  ~TaskQueue();

  std::shared_future<void> push(Task task);

 private:
  QueuedTask pop();

  std::mutex mutex_;
  std::condition_variable pushed_;
  std::deque<QueuedTask> entries_; // an empty task ends the thread
  std::thread thread_;
};

/// Runs the tasks of each key one after another, on a thread that ends when the key has none left.
/// The destructor does not wait, since a task may never end.
class KeyedTaskQueues {
 public:
  using Key = std::pair<int, int>;

  KeyedTaskQueues();

  std::shared_future<void> push(Key key, Task task);
  void wait_until_idle();

 private:
  struct State;

  std::shared_ptr<State> state_; // shared with the threads
};

} // namespace torchnpu_sim::hccl
