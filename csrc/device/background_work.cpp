#include "device/background_work.h"

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "driver/fork.h"

namespace torchnpu_sim {
namespace {

struct Unfinished {
  using Key = std::pair<int, std::uint64_t>;

  std::mutex mutex;
  std::uint64_t started = 0;
  std::map<Key, std::shared_ptr<BackgroundWork>> works;
  std::deque<Key> abandoned; // nobody has a handle to wait for these

  void abandon(const Key& key) {
    if (!driver::in_bad_fork()) { // where a thread that was left behind may hold the lock
      const std::scoped_lock lock(mutex);
      if (works.contains(key)) {
        abandoned.push_back(key);
      }
    }
  }

  /// Needs the lock. It stops at the first work that still runs, so that a call takes constant
  /// time on average, and sends that to the back, so that it holds up no other. Failures stay for
  /// `finish_all` to throw.
  void release_abandoned() {
    while (!abandoned.empty()) {
      const auto entry = works.find(abandoned.front());
      abandoned.pop_front();
      if (entry == works.end()) {
        continue;
      }
      if (!entry->second->is_over()) {
        abandoned.push_back(entry->first);
        return;
      }
      if (!entry->second->failure()) {
        works.erase(entry);
      }
    }
  }
};

Unfinished& unfinished() {
  static auto* const instance = new Unfinished; // leaked: a thread may use the memory until exit
  return *instance;
}

} // namespace

std::shared_ptr<BackgroundWork> BackgroundWork::track(
    int device, std::shared_future<void> done, std::shared_ptr<void> memory) {
  auto work = std::make_shared<BackgroundWork>();
  work->done_ = std::move(done);
  work->memory_ = std::move(memory);

  {
    const std::scoped_lock lock(unfinished().mutex);
    unfinished().release_abandoned();
    work->key_ = {device, unfinished().started++};
    unfinished().works.emplace(work->key_, work);
  }
  return {work.get(), [work](BackgroundWork*) { unfinished().abandon(work->key_); }};
}

void BackgroundWork::finish_all(int device) {
  std::vector<std::shared_ptr<BackgroundWork>> works;
  {
    const std::scoped_lock lock(unfinished().mutex);
    const auto end = unfinished().works.lower_bound({device + 1, 0});
    for (auto entry = unfinished().works.lower_bound({device, 0}); entry != end; ++entry) {
      works.push_back(entry->second);
    }
  }
  for (const auto& work : works) {
    work->finish();
  }
  for (const auto& work : works) {
    work->done_.get();
  }
}

bool BackgroundWork::is_over() const {
  return done_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::exception_ptr BackgroundWork::failure() const {
  try {
    if (is_over()) {
      done_.get();
    }
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void BackgroundWork::finish() {
  done_.wait();
  const std::scoped_lock lock(unfinished().mutex);
  memory_.reset();
  unfinished().works.erase(key_);
}

} // namespace torchnpu_sim
