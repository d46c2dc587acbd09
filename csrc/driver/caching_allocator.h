#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "driver/allocator_config.h"
#include "driver/block.h"
#include "driver/held_blocks.h"
#include "driver/memory_plan.h"
#include "driver/memory_stats.h"
#include "driver/peaks.h"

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
    Timeline* timeline = nullptr; // `record_stream` needs one
    Peaks* peaks = nullptr;
  };

  explicit CachingAllocator(Options options, const AllocatorConfig& config = {});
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
  /// Holds the live `block` after its free, for the work that `stream` has by then.
  void record_stream(Block& block, Stream stream);
  /// Releases every segment and every page that has no live block.
  void empty_cache();

  /// Expires when the live `block` is freed or, in a graph pool, when its segment is released.
  std::weak_ptr<void> watch(Block& block);
  /// Counts a graph among the users of a pool, until `release_pool`.
  void retain_pool(PoolId id);
  void release_pool(PoolId id);
  /// Serves the requests of `stream` from a retained pool, until `leave_pool`.
  void enter_pool(int stream, PoolId id);
  void leave_pool(int stream);

  Options options() const;
  /// Applies to later requests. With more reserved than the new capacity, none can grow.
  void set_options(const Options& options);
  AllocatorConfig config() const;
  /// Applies to later requests. Segments keep their kind.
  void configure(const AllocatorConfig& config);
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

  /// Call this before any other member. See Note [Going on past the limit].
  void start_plan() { plan_ = std::make_unique<MemoryPlan>(); }
  /// Null unless a plan has been started.
  MemoryPlan* plan() const { return plan_.get(); }
  /// In a plan, takes memory of the card for a user outside the allocator, or gives it back.
  void set_aside(std::int64_t bytes);
  /// Bytes of the card that nobody has.
  std::size_t free_bytes() const;

 private:
  friend class BlockRef;

  /// Where a request would go in an expandable segment, and the bytes that must be mapped for it.
  struct Growth {
    Address start = 0; // 0 for a new segment
    std::size_t bytes = 0;
  };

  void free(Block& block) noexcept;

  // The rest need the lock. A `size` is a rounded one, and a block that is returned is free.

  // caching_allocator.cpp
  std::size_t rounded(std::size_t nbytes) const;
  std::size_t reserved() const { return stats_.reserved_bytes.all.current; }
  std::size_t allowed() const {
    return static_cast<std::size_t>(fraction_ * static_cast<double>(options_.capacity));
  }
  bool may_serve(const Segment& segment, std::size_t free_size, std::size_t size) const;
  Block* best_fit(std::size_t size, int stream) const;
  bool may_reserve(std::size_t reserved, std::size_t size, std::size_t bytes) const;
  Block* grow(std::size_t size, int stream);
  Block& add_segment(std::size_t segment_size, std::size_t page_size, bool small, int stream);
  Block& carve(Block& free_block, std::size_t size);
  /// Shortens a block that is not listed as free, and returns the rest, which is in the same state.
  Block& split(Block& block, std::size_t size);
  /// Gives a block that is not listed as free this state, and joins it to neighbours that have it.
  Block& merge(Block& block, BlockState state);
  void recycle(Block& block);
  void add_free(Block& block);
  void remove_free(const Block& block);
  void count_allocation(const Block& block, int sign);
  void count_active(const Block& block, int sign);
  void count_segment(const Segment& segment, int sign);

  // expandable_segments.cpp
  Block* best_expandable_fit(FreeBlocks::const_iterator smallest) const;
  Growth plan_growth(std::size_t size, int stream) const;
  Block* expand(std::size_t size, int stream);
  Block& map_pages(Block& unmapped, std::size_t size);
  void unmap_pages(Block& free_block);

  // graph_pools.cpp
  int arena_for(int stream) const { return arena_of(stream, pool_of_stream_[stream].get()); }
  bool has_graph_pools() const { return last_pool_number_ != 0; }
  static void add_to_pool(Segment& segment, std::shared_ptr<const GraphPool> pool, HostBytes bytes);
  static HostBytes bytes_in_pool(const Block& block, const HostBytes& contents);
  void drop_segment(const Segment& segment);

  // running_out.cpp
  bool fits_after_release(std::size_t size, int stream) const;
  Block& make_room(std::size_t nbytes, int stream);
  std::size_t limit() const {
    return std::max(options_.capacity + borrowed_, set_aside_) - set_aside_;
  }
  Block* borrow(std::size_t size, int stream);
  void release_held_blocks();
  void release_unused_memory();
  [[noreturn]] void throw_out_of_memory(std::size_t nbytes, int stream);

  void note(
      MemoryEvent::Action action,
      Address address,
      std::size_t size,
      int stream,
      const std::shared_ptr<void>& context = {}) {
    if (max_events_ != 0) {
      remember({action, address, size, stream, 0, context});
    }
  }
  void remember(MemoryEvent event);

  mutable std::mutex mutex_;
  Options options_;
  AllocatorConfig config_;
  double fraction_;
  std::map<Address, Segment> segments_;
  std::vector<Segment*> expandable_; // oldest first
  FreeBlocks free_blocks_;
  HeldBlocks held_;
  std::map<PoolId, std::shared_ptr<GraphPool>> pools_;
  std::array<std::shared_ptr<const GraphPool>, kStreamsPerDevice> pool_of_stream_;
  int capturing_streams_ = 0; // while there are any, nothing is released, as on a chip
  int last_pool_number_ = 0;
  // The last node that each map gave up, so that a split and a merge need no malloc.
  FreeBlocks::node_type spare_entry_;
  Blocks::node_type spare_block_;
  std::uint64_t next_serial_ = 0;
  MemoryStats stats_;
  std::size_t max_events_ = 0;
  std::deque<MemoryEvent> history_;
  std::unique_ptr<MemoryPlan> plan_;
  std::size_t set_aside_ = 0;
  std::size_t borrowed_ = 0; // enough to cover what is reserved and set aside
};

} // namespace torchnpu_sim::driver
