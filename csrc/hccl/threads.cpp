#include "hccl/threads.h"

#include <c10/core/InferenceMode.h>

#include <utility>

namespace torchnpu_sim::hccl {
namespace {

void run(Task task, std::promise<void> done) {
  try {
    const c10::InferenceMode may_write_any_tensor;
    std::exchange(task, nullptr)();
    done.set_value();
  } catch (...) {
    done.set_exception(std::current_exception());
  }
}

} // namespace

std::shared_future<void> run_on_new_thread(Task task) {
  std::promise<void> done;
  std::shared_future<void> future = done.get_future();
  std::thread(run, std::move(task), std::move(done)).detach();
  return future;
}

TaskQueue::TaskQueue()
    : thread_([this] {
        for (Entry entry = pop(); entry.task; entry = pop()) {
          run(std::move(entry.task), std::move(entry.done));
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

TaskQueue::Entry TaskQueue::pop() {
  std::unique_lock lock(mutex_);
  pushed_.wait(lock, [this] { return !entries_.empty(); });
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  return entry;
}

} // namespace torchnpu_sim::hccl
