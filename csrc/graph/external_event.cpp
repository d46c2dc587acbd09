#include "graph/external_event.h"

#include <mutex>
#include <optional>

#include "device/capture_errors.h"
#include "device/stream_queue.h"
#include "device/synchronize.h"

namespace torchnpu_sim::graph {

struct ExternalEvent::Flag {
  std::mutex mutex;
  std::optional<driver::Clock> work; // set while the flag is

  void assign(std::optional<driver::Clock> value) {
    const std::scoped_lock lock(mutex);
    work = std::move(value);
  }
};

namespace {

using driver::Stream;
using Kind = StreamTask::Kind;

bool waits_clear_the_flag() {
  return driver::Driver::get().settings().chip->family->limited;
}

class WaitForFlag final : public StreamTask {
 public:
  explicit WaitForFlag(std::shared_ptr<ExternalEvent::Flag> flag)
      : StreamTask("ExternalEvent.wait", Kind::Other), flag_(std::move(flag)) {}

  bool run(Stream stream) override {
    const std::scoped_lock lock(flag_->mutex);
    if (!flag_->work.has_value()) {
      return false;
    }
    stream_wait(stream, *flag_->work);
    if (waits_clear_the_flag()) {
      flag_->work.reset();
    }
    return true;
  }

 private:
  std::shared_ptr<ExternalEvent::Flag> flag_;
};

} // namespace

ExternalEvent::ExternalEvent() : flag_(std::make_shared<Flag>()) {}

void ExternalEvent::record(Stream stream) {
  has_wait_ = false;
  const auto set = [flag = flag_](Stream own) {
    flag->assign(clock_of(own));
    wake_waiting_tasks();
  };
  submit(stream, std::make_shared<PlainTask>("ExternalEvent.record", Kind::Other, set));
}

void ExternalEvent::wait(Stream stream) {
  if (has_wait_.exchange(true) && waits_clear_the_flag()) {
    refuse_graph_mistake(
        "ExternalEvent.wait", "a single record cannot serve multiple wait operations");
  }
  submit(stream, std::make_shared<WaitForFlag>(flag_));
}

void ExternalEvent::reset(Stream stream) {
  if (!waits_clear_the_flag()) {
    const auto clear = [flag = flag_](Stream) { flag->assign(std::nullopt); };
    submit(stream, std::make_shared<PlainTask>("ExternalEvent.reset", Kind::Other, clear));
  }
}

} // namespace torchnpu_sim::graph
