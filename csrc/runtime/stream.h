#pragma once

namespace torchnpu_sim::runtime {

// Each device has a default stream, two round-robin pools and a stream for collectives.
inline constexpr int kDefaultStream = 0;
inline constexpr int kStreamsPerPool = 32;
inline constexpr int kFirstPooledStream = 1;
inline constexpr int kFirstUrgentStream = kFirstPooledStream + kStreamsPerPool;
inline constexpr int kCollectiveStream = kFirstUrgentStream + kStreamsPerPool;
inline constexpr int kStreamsPerDevice = kCollectiveStream + 1;

/// Only a name: work runs at once on the calling thread, whichever stream it is given to.
struct Stream {
  int device = 0;
  int id = kDefaultStream;

  bool operator==(const Stream&) const = default;
};

} // namespace torchnpu_sim::runtime
