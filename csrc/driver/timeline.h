#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "driver/clock.h"
#include "driver/settings.h"

namespace torchnpu_sim::driver {

/// The streams' logical clocks: which work each stream, and the host, know to be finished.
/// Every member may be called from any thread.
class Timeline {
 public:
  /// Gives work to `stream`. Its clock moves only when it is next read, so this takes no lock.
  void note_work(Stream stream) {
    has_new_work_[stream.device][stream.id].store(true, std::memory_order_relaxed);
  }
  /// What a wait for `stream` would wait for now: the content of an event.
  Clock clock_of(Stream stream);
  Clock clock_of_device(int device);
  void stream_wait(Stream stream, const Clock& work);
  void host_wait(const Clock& work);
  /// All that the host has waited for.
  Clock clock_of_host();
  bool host_has_waited_for(const Clock& work);

 protected:
  Clock& clock(Stream stream) { return clocks_[stream.device][stream.id]; }

  std::mutex mutex_;
  Clock host_;

 private:
  template <class Value>
  using ByStream = std::array<std::array<Value, kStreamsPerDevice>, kMaxDevices>;

  const Clock& current_clock(Stream stream);

  ByStream<Clock> clocks_;
  ByStream<std::atomic<bool>> has_new_work_{};
};

} // namespace torchnpu_sim::driver
