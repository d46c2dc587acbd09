#include "device/background_work.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

namespace torchnpu_sim {
namespace {

struct Unfinished {
  std::mutex mutex;
  std::deque<std::shared_ptr<BackgroundWork>> works;
};

Unfinished& unfinished() {
  static auto* const instance = new Unfinished; // leaked: a thread may use the memory until exit
  return *instance;
}

} // namespace

std::shared_ptr<BackgroundWork> BackgroundWork::track(
    int device, std::shared_future<void> done, std::shared_ptr<void> memory) {
  auto work = std::make_shared<BackgroundWork>();
  work->device_ = device;
  work->done_ = std::move(done);
  work->memory_ = std::move(memory);

  const std::scoped_lock lock(unfinished().mutex);
  std::erase_if(unfinished().works, [](const auto& other) {
    const bool abandoned = other.use_count() == 1;
    return abandoned && other->is_over() && !other->failure();
  });
  unfinished().works.push_back(work);
  return work;
}

void BackgroundWork::finish_all(int device) {
  std::vector<std::shared_ptr<BackgroundWork>> works;
  {
    const std::scoped_lock lock(unfinished().mutex);
    std::ranges::copy_if(unfinished().works, std::back_inserter(works), [&](const auto& work) {
      return work->device_ == device;
    });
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
  std::erase_if(unfinished().works, [&](const auto& work) { return work.get() == this; });
}

} // namespace torchnpu_sim
