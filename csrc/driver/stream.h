#pragma once

namespace torchnpu_sim::driver {

// Each device has a default stream and three round-robin pools, the last of them for hccl.
inline constexpr int kDefaultStream = 0;
inline constexpr int kStreamsPerPool = 32;
inline constexpr int kFirstPooledStream = 1;
inline constexpr int kFirstUrgentStream = kFirstPooledStream + kStreamsPerPool;
inline constexpr int kFirstHcclStream = kFirstUrgentStream + kStreamsPerPool;
inline constexpr int kStreamsPerDevice = kFirstHcclStream + kStreamsPerPool;

/// Only a name: work runs at once on the calling thread, whichever stream it is given to.
struct Stream {
  int device = 0;
  int id = kDefaultStream;

  bool operator==(const Stream&) const = default;
};

} // namespace torchnpu_sim::driver
