// How the allocator maps and unmaps the pages of expandable segments.

#include "driver/caching_allocator.h"

namespace torchnpu_sim::driver {
namespace {

/// The size of a free block, with the unmapped pages that it could grow into.
std::size_t reach_of(const Block& block) {
  const auto next = std::next(block.entry);
  const bool can_grow =
      next != block.segment->blocks.end() && next->second.state == BlockState::Unmapped;
  return block.size + (can_grow ? next->second.size : 0);
}

} // namespace

/// A block that can grow is kept for a request that needs it to.
Block* CachingAllocator::best_expandable_fit(FreeBlocks::const_iterator smallest) const {
  Block* best = smallest->second;
  for (auto next = std::next(smallest); next != free_blocks_.end(); ++next) {
    const Segment& segment = *best->segment;
    if (!segment.expandable() || !next->second->segment->serves(segment.small, segment.arena()) ||
        reach_of(*next->second) >= reach_of(*best)) {
      break;
    }
    best = next->second;
  }
  return best;
}

/// Takes the lowest stretch of free and unmapped blocks that is long enough.
CachingAllocator::Growth CachingAllocator::plan_growth(std::size_t size, int stream) const {
  for (const Segment* segment : expandable_) {
    if (!segment->serves(size <= kLargestSmall, arena_for(stream))) {
      continue;
    }
    Growth growth{segment->address, 0};
    for (const auto& [address, block] : segment->blocks) {
      const std::size_t missing = growth.start + size - address;
      if (block.state == BlockState::Unmapped) {
        growth.bytes += std::min(block.size, round_up(missing, segment->page_size));
      } else if (block.state != BlockState::Free) {
        growth = {address + block.size, 0};
        continue;
      }
      if (block.size >= missing) {
        return growth;
      }
    }
  }
  return {0, round_up(size, config_.page_size_for(size))};
}

Block* CachingAllocator::expand(std::size_t size, int stream) {
  const Growth growth = plan_growth(size, stream);
  if (!may_reserve(reserved(), size, growth.bytes)) {
    return nullptr;
  }
  Block* block = nullptr;
  if (growth.start != 0) {
    block = &std::prev(segments_.upper_bound(growth.start))->second.blocks.at(growth.start);
  } else {
    // An eighth more than the device has, so that pages from holes can be used at the end.
    const std::size_t page_size = config_.page_size_for(size);
    const std::size_t most = options_.capacity + borrowed_;
    const std::size_t span = round_up(most + most / 8, page_size);
    block = &add_segment(span, page_size, size <= kLargestSmall, stream);
    block->state = BlockState::Unmapped;
    expandable_.push_back(block->segment);
  }
  if (block->state == BlockState::Unmapped) {
    block = &map_pages(*block, size);
  }
  while (block->size < size) {
    block = &map_pages(std::next(block->entry)->second, size - block->size);
  }
  return block;
}

/// Maps the pages for up to `size` bytes, and returns the free block that they become part of.
Block& CachingAllocator::map_pages(Block& unmapped, std::size_t size) {
  const Segment& segment = *unmapped.segment;
  if (const std::size_t needed = round_up(size, segment.page_size); needed < unmapped.size) {
    split(unmapped, needed);
  }
  ++stats_.num_device_alloc;
  stats_.reserved_bytes.add(segment, static_cast<std::int64_t>(unmapped.size));
  note(MemoryEvent::Action::SegmentMap, unmapped.address, unmapped.size, segment.stream.id);
  Block& block = merge(unmapped, BlockState::Free);
  add_free(block);
  return block;
}

/// Unmaps the whole pages within a free block, and drops a segment that is left with none.
void CachingAllocator::unmap_pages(Block& free_block) {
  Segment& segment = *free_block.segment;
  const Address start = segment.page_ceiling(free_block.address);
  const Address end = segment.page_floor(free_block.address + free_block.size);
  if (start >= end) {
    return;
  }
  remove_free(free_block);
  Block* pages = &free_block;
  if (start > free_block.address) {
    pages = &split(free_block, start - free_block.address);
    add_free(free_block);
  }
  if (pages->size > end - start) {
    add_free(split(*pages, end - start));
  }
  ++stats_.num_device_free;
  stats_.reserved_bytes.add(segment, -static_cast<std::int64_t>(pages->size));
  note(MemoryEvent::Action::SegmentUnmap, start, pages->size, segment.stream.id);
  if (merge(*pages, BlockState::Unmapped).size == segment.size) {
    std::erase(expandable_, &segment);
    drop_segment(segment);
  }
}

} // namespace torchnpu_sim::driver
