// What the allocator tells about itself: statistics, snapshots and history.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "driver/block.h"

namespace torchnpu_sim::driver {

struct Stat {
  std::int64_t current = 0;
  std::int64_t peak = 0;
  std::int64_t allocated = 0;
  std::int64_t freed = 0;

  void add(std::int64_t change) {
    current += change;
    if (change > 0) {
      peak = std::max(peak, current);
      allocated += change;
    } else {
      freed -= change;
    }
  }
};

/// One quantity, in total and by pool.
struct PoolStats {
  Stat all;
  Stat small_pool;
  Stat large_pool;

  void add(const Segment& segment, std::int64_t change) {
    all.add(change);
    (segment.small ? small_pool : large_pool).add(change);
  }
};

/// A block is "active" while it is allocated or held. As on a chip, expandable segments count in
/// neither `segment` nor `inactive_split`.
struct MemoryStats {
  PoolStats allocation;
  PoolStats active;
  PoolStats segment;
  PoolStats inactive_split;
  PoolStats allocated_bytes;
  PoolStats active_bytes;
  PoolStats reserved_bytes;
  PoolStats inactive_split_bytes;
  PoolStats requested_bytes;
  Stat oversize_allocations;
  Stat oversize_segments;
  std::int64_t num_alloc_retries = 0;
  std::int64_t num_ooms = 0;
  std::int64_t num_sync_all_streams = 0;
  std::int64_t num_device_alloc = 0;
  std::int64_t num_device_free = 0;

  template <class Visit>
  void for_each_stat(Visit visit) {
    for (PoolStats* stats : std::array{
             &allocation,
             &active,
             &segment,
             &inactive_split,
             &allocated_bytes,
             &active_bytes,
             &reserved_bytes,
             &inactive_split_bytes,
             &requested_bytes}) {
      visit(stats->all);
      visit(stats->small_pool);
      visit(stats->large_pool);
    }
    visit(oversize_allocations);
    visit(oversize_segments);
  }
};

/// Such as "1.50 MiB", as in torch's messages.
std::string format_size(std::size_t nbytes);

struct BlockSnapshot {
  Address address;
  std::size_t size;
  std::size_t requested; // 0 for a free block
  BlockState state;
  std::shared_ptr<void> context;
};

/// Each mapped stretch of an expandable segment is shown as a segment.
struct SegmentSnapshot {
  Address address;
  std::size_t size;
  Stream stream;
  bool small;
  bool expandable;
  std::vector<BlockSnapshot> blocks;
  PoolId pool = {};
};

struct MemoryEvent {
  enum class Action : std::uint8_t {
    Alloc,
    FreeRequested,
    FreeCompleted,
    SegmentAlloc,
    SegmentFree,
    SegmentMap,
    SegmentUnmap,
    OutOfMemory,
  };

  Action action;
  Address address; // for OutOfMemory, the free bytes of the device
  std::size_t size;
  int stream;
  std::int64_t time_us;
  std::shared_ptr<void> context;
};

} // namespace torchnpu_sim::driver
