#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "driver/block.h"
#include "driver/memory_stats.h"

namespace torchnpu_sim::driver {

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One device's memory, managed by the rules of torch_npu's allocator (see docs/guide/memory.md).
/// Every member may be called from any thread.
class CachingAllocator {
 public:
  struct Options {
    int device = 0;
    std::size_t capacity = 0;
    std::size_t padding = 0;
    std::size_t max_split_size = SIZE_MAX;
  };

  explicit CachingAllocator(Options options) : options_(options), allowed_(options.capacity) {}
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;
  ~CachingAllocator() { empty_cache(); }

  /// A block of `nbytes` > 0, or OutOfMemory. It takes over `bytes` if they are given, and asks
  /// the host only once the device has agreed.
  BlockRef allocate(
      std::size_t nbytes, int stream, HostBytes&& bytes = {}, std::shared_ptr<void> context = {});
  /// Whether `allocate` would succeed now.
  bool fits(std::size_t nbytes, int stream) const;
  /// Fails as `allocate` does when `nbytes` do not fit.
  [[noreturn]] void refuse(std::size_t nbytes, int stream);
  /// The live block that holds `address`, or null.
  BlockRef find(Address address);
  /// Releases every segment that has no live block.
  void empty_cache();

  const Options& options() const { return options_; }
  /// Limits reserved memory to a fraction of the capacity.
  void set_memory_fraction(double fraction);
  /// Bytes that no live block takes, whether they are cached or not.
  std::size_t unallocated_bytes() const;
  MemoryStats stats() const;
  void reset_peak_stats();
  void reset_accumulated_stats();

  std::vector<SegmentSnapshot> snapshot() const;
  /// Keeps the last `max_events` events from now on. 0 stops, and forgets them.
  void record_history(std::size_t max_events);
  std::vector<MemoryEvent> history() const;

 private:
  friend class BlockRef;

  void free(Block& block) noexcept;

  // The rest need the lock.
  std::size_t rounded(std::size_t nbytes) const;
  FreeBlocks::const_iterator best_fit(std::size_t size, int stream) const;
  Block* new_segment(std::size_t size, int stream);
  void split(Block& block, std::size_t size);
  void add_free(Block& block);
  void remove_free(const Block& block);
  void count_allocation(const Block& block, int sign);
  void count_segment(const Segment& segment, int sign);
  void release_unused_segments();
  [[noreturn]] void throw_out_of_memory(std::size_t nbytes, int stream);
  void note(
      MemoryEvent::Action action,
      Address address,
      std::size_t size,
      int stream,
      const std::shared_ptr<void>& context = {});

  const Options options_;
  mutable std::mutex mutex_;
  std::size_t allowed_;
  std::map<Address, Segment> segments_;
  FreeBlocks free_blocks_;
  // The last node that each map gave up, so that a split and a merge need no malloc.
  FreeBlocks::node_type spare_entry_;
  std::map<Address, Block>::node_type spare_block_;
  std::uint64_t next_serial_ = 0;
  MemoryStats stats_;
  std::size_t max_events_ = 0;
  std::deque<MemoryEvent> history_;
};

} // namespace torchnpu_sim::driver
