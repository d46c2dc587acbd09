#pragma once

namespace torchnpu_sim::driver {

// Each device has a default stream and four round-robin pools. The last two are for hccl, and for
// the side streams of replayed graphs.
inline constexpr int kDefaultStream = 0;
inline constexpr int kStreamsPerPool = 32;
inline constexpr int kFirstPooledStream = 1;
inline constexpr int kFirstUrgentStream = kFirstPooledStream + kStreamsPerPool;
inline constexpr int kFirstHcclStream = kFirstUrgentStream + kStreamsPerPool;
inline constexpr int kFirstGraphStream = kFirstHcclStream + kStreamsPerPool;
inline constexpr int kStreamsPerDevice = kFirstGraphStream + kStreamsPerPool;

/// Only a name: work runs at once on the calling thread, whichever stream it is given to.
struct Stream {
  int device = 0;
  int id = kDefaultStream;

  bool operator==(const Stream&) const = default;
};

} // namespace torchnpu_sim::driver
