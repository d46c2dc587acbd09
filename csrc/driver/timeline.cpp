#include "driver/timeline.h"

namespace torchnpu_sim::driver {

const Clock& Timeline::current_clock(Stream stream) {
  std::atomic<bool>& has_new_work = has_new_work_[stream.device][stream.id];
  if (has_new_work.load(std::memory_order_relaxed) && has_new_work.exchange(false)) {
    clock(stream).advance(stream);
  }
  return clock(stream);
}

Clock Timeline::clock_of(Stream stream) {
  const std::scoped_lock lock(mutex_);
  return current_clock(stream);
}

Clock Timeline::clock_of_device(int device) {
  const std::scoped_lock lock(mutex_);
  Clock all;
  for (int id = 0; id < kStreamsPerDevice; ++id) {
    all.merge(current_clock({device, id}));
  }
  return all;
}

void Timeline::stream_wait(Stream stream, const Clock& work) {
  const std::scoped_lock lock(mutex_);
  clock(stream).merge(work);
}

void Timeline::host_wait(const Clock& work) {
  const std::scoped_lock lock(mutex_);
  host_.merge(work);
}

Clock Timeline::clock_of_host() {
  const std::scoped_lock lock(mutex_);
  return host_;
}

bool Timeline::host_has_waited_for(const Clock& work) {
  const std::scoped_lock lock(mutex_);
  return host_.covers(work);
}

} // namespace torchnpu_sim::driver
