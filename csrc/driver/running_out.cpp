// How the allocator gives memory back, and what it does when the device is full.

#include <optional>
#include <string>

#include "driver/caching_allocator.h"
#include "driver/unreleasable.h"

namespace torchnpu_sim::driver {
namespace {

/// Calls `visit(start, end)` for each longest stretch of blocks whose states are `within`.
template <class Within, class Visit>
void for_each_stretch(const Segment& segment, Within within, Visit visit) {
  Address start = segment.address;
  for (const auto& [address, block] : segment.blocks) {
    if (!within(block.state)) {
      if (start < address) {
        visit(start, address);
      }
      start = address + block.size;
    }
  }
  if (start < segment.address + segment.size) {
    visit(start, segment.address + segment.size);
  }
}

bool is_cached(BlockState state) {
  return state == BlockState::Free || state == BlockState::Held;
}

bool is_unallocated(BlockState state) {
  return state != BlockState::Allocated;
}

} // namespace

bool CachingAllocator::fits(std::size_t nbytes, int stream) const {
  const std::scoped_lock lock(mutex_);
  const std::size_t size = rounded(nbytes);
  const auto allocated = static_cast<std::size_t>(stats_.allocated_bytes.all.current);
  if (best_fit(size, stream) != nullptr || (plan_ != nullptr && nbytes < kOneExbibyte)) {
    return true;
  }
  // The common cases need no walk over the blocks.
  if (!config_.expandable_segments && expandable_.empty() && held_.empty() && !has_graph_pools()) {
    return may_reserve(unreleasable_bytes(stats_), size, config_.segment_size_for(size));
  }
  const std::size_t most = config_.expandable_segments ? round_up(size, config_.page_size_for(size))
                                                       : config_.segment_size_for(size);
  if (may_reserve(reserved(), size, most)) {
    return true;
  }
  if (allocated + size > options_.capacity) {
    return false;
  }
  return (config_.expandable_segments &&
          may_reserve(reserved(), size, plan_growth(size, stream).bytes)) ||
         (capturing_streams_ == 0 && fits_after_release(size, stream));
}

/// Foresees what `make_room` would come to, and changes nothing.
bool CachingAllocator::fits_after_release(std::size_t size, int stream) const {
  const bool small = size <= kLargestSmall;
  bool reuses = false;
  std::size_t kept = 0;
  for (const auto& entry : segments_) {
    const Segment& segment = entry.second;
    for_each_stretch(segment, is_cached, [&](Address start, Address end) {
      reuses |= segment.serves(small, stream) && may_serve(segment, end - start, size);
    });
    const auto is_live = [](const auto& each) { return !is_unallocated(each.second.state); };
    if (segment.is_kept()) {
      for (const auto& [address, block] : segment.blocks) {
        kept += block.state != BlockState::Unmapped ? block.size : 0;
      }
    } else if (!segment.expandable() && std::ranges::any_of(segment.blocks, is_live)) {
      kept += segment.size;
    }
  }
  std::optional<std::size_t> mapped_anew;
  for (const Segment* segment : expandable_) {
    if (segment->is_kept()) {
      continue;
    }
    kept += segment->size;
    for_each_stretch(*segment, is_unallocated, [&](Address start, Address end) {
      const Address first = segment->page_ceiling(start);
      const Address last = std::max(first, segment->page_floor(end));
      kept -= last - first;
      const bool is_dropped = end - start == segment->size;
      if (!mapped_anew && !is_dropped && segment->serves(small, stream) && end - start >= size) {
        mapped_anew = std::min(segment->page_ceiling(start + size), last) - first;
      }
    });
  }
  const std::size_t bytes = config_.expandable_segments
                                ? mapped_anew.value_or(round_up(size, config_.page_size_for(size)))
                                : config_.segment_size_for(size);
  return reuses || may_reserve(kept, size, bytes);
}

Block& CachingAllocator::make_room(std::size_t nbytes, int stream) {
  const std::size_t size = rounded(nbytes);
  release_held_blocks();
  // A chip may have finished with these long ago, so this is not counted as a retry.
  if (Block* block = best_fit(size, stream)) {
    return *block;
  }
  ++stats_.num_alloc_retries;
  release_unused_memory();
  Block* block = grow(size, stream);
  if (block == nullptr && plan_ != nullptr && nbytes < kOneExbibyte) {
    block = borrow(size, stream);
  }
  if (block == nullptr) {
    throw_out_of_memory(nbytes, stream);
  }
  return *block;
}

Block* CachingAllocator::borrow(std::size_t size, int stream) {
  const std::size_t segment = config_.segment_size_for(size);
  const std::size_t bytes = config_.expandable_segments ? plan_growth(size, stream).bytes : segment;
  plan_->ran_out(segment, stats_.allocated_bytes.all.current, reserved());
  borrowed_ += std::max(reserved() + bytes, limit()) - limit();
  if (allowed() != options_.capacity) {
    borrowed_ = std::max(allowed() + borrowed_, reserved() + segment) - allowed();
  }
  return grow(size, stream);
}

/// As on a chip, the cache is not released for this: hccl knows nothing of it.
void CachingAllocator::set_aside(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  set_aside_ += bytes;
  const bool is_full = reserved() + set_aside_ > options_.capacity + borrowed_;
  if (is_full) {
    plan_->ran_out(0, stats_.allocated_bytes.all.current, reserved());
    borrowed_ = reserved() + set_aside_ - options_.capacity;
  }
  plan_->needs(is_full ? reserved() : unreleasable_bytes(stats_, free_blocks_), set_aside_);
}

std::size_t CachingAllocator::free_bytes() const {
  const std::scoped_lock lock(mutex_);
  return options_.capacity - std::min(reserved() + set_aside_, options_.capacity);
}

void CachingAllocator::refuse(std::size_t nbytes, int stream) {
  const std::scoped_lock lock(mutex_);
  ++stats_.num_alloc_retries;
  release_unused_memory();
  throw_out_of_memory(nbytes, stream);
}

void CachingAllocator::empty_cache() {
  const std::scoped_lock lock(mutex_);
  release_unused_memory();
}

void CachingAllocator::release_held_blocks() {
  if (capturing_streams_ == 0) {
    held_.release_all([&](Block& block) { recycle(block); });
  }
}

void CachingAllocator::release_unused_memory() {
  if (capturing_streams_ > 0) {
    return;
  }
  ++stats_.num_sync_all_streams;
  release_held_blocks();
  std::vector<Block*> cached; // unmapping changes the list
  cached.reserve(free_blocks_.size());
  for (const auto& [key, block] : free_blocks_) {
    if (!block->segment->is_kept()) {
      cached.push_back(block);
    }
  }
  for (Block* block : cached) {
    const Segment& segment = *block->segment;
    if (segment.expandable()) {
      unmap_pages(*block);
    } else if (block->size == segment.size) {
      remove_free(*block);
      ++stats_.num_device_free;
      count_segment(segment, -1);
      note(MemoryEvent::Action::SegmentFree, segment.address, segment.size, segment.stream.id);
      drop_segment(segment);
    }
  }
}

void CachingAllocator::throw_out_of_memory(std::size_t nbytes, int stream) {
  const std::size_t size = rounded(nbytes);
  const std::size_t unreserved = options_.capacity - std::min(reserved(), options_.capacity);
  ++stats_.num_ooms;
  note(MemoryEvent::Action::OutOfMemory, unreserved, size, stream);
  if (nbytes >= kOneExbibyte) {
    throw OutOfMemory("NPU out of memory. Tried to allocate more than 1EB memory.");
  }
  throw OutOfMemory(
      "NPU out of memory. Tried to allocate " + format_size(config_.segment_size_for(size)) +
      " (NPU " + std::to_string(options_.device) + "; " + format_size(options_.capacity) +
      " total capacity; " + format_size(stats_.allocated_bytes.all.current) +
      " already allocated; " + format_size(stats_.active_bytes.all.current) + " current active; " +
      format_size(unreserved) + " free; " +
      (allowed() != options_.capacity ? format_size(allowed()) + " allowed; " : "") +
      format_size(reserved()) + " reserved in total by PyTorch)." +
      (config_.expandable_segments
           ? ""
           : " Far more reserved than allocated memory means fragmentation, which "
             "expandable_segments:True or max_split_size_mb in PYTORCH_NPU_ALLOC_CONF can "
             "reduce."));
}

} // namespace torchnpu_sim::driver
