// Note [Why hccl has threads]
// Kernels run at their launch, but a collective cannot: it needs the other ranks, which may be
// waiting for something that this rank does next. So each group runs its collectives in order on a
// thread of its own, and each send or receive, which may finish in any order, gets a thread too.
// These threads see only CPU aliases. They never run a kernel, a callback or Python, and Gloo does
// not inherit the caller's thread-local Python objects, which it might release while Python exits.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace torchnpu_sim::hccl {

/// A task is destroyed before its future is ready, so what it holds never outlives a wait.
using Task = std::function<void()>;

std::shared_future<void> run_on_new_thread(Task task);

/// Runs tasks one after another. The destructor waits for all of them.
class TaskQueue {
 public:
  TaskQueue();
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;
  ~TaskQueue();

  std::shared_future<void> push(Task task);

 private:
  struct Entry {
    Task task; // empty to end the thread
    std::promise<void> done;
  };

  Entry pop();

  std::mutex mutex_;
  std::condition_variable pushed_;
  std::deque<Entry> entries_;
  std::thread thread_;
};

} // namespace torchnpu_sim::hccl
