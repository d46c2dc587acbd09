#pragma once

#include "driver/memory_stats.h"

namespace torchnpu_sim::driver {

/// What would stay reserved if the cache were released, held blocks apart. Without expandable
/// segments and graph pools, this is all.
inline std::size_t unreleasable_bytes(const MemoryStats& stats) {
  return stats.allocated_bytes.all.current + stats.inactive_split_bytes.all.current;
}

/// The same for any segments, at the price of a walk.
inline std::size_t unreleasable_bytes(const MemoryStats& stats, const FreeBlocks& free_blocks) {
  std::size_t bytes = stats.allocated_bytes.all.current;
  for (const auto& [key, block] : free_blocks) {
    const Segment& segment = *block->segment;
    bytes += block->size;
    if (segment.is_kept()) {
      continue;
    }
    if (segment.expandable()) {
      const Address start = segment.page_ceiling(block->address);
      bytes -= std::max(segment.page_floor(block->address + block->size), start) - start;
    } else if (block->size == segment.size) {
      bytes -= block->size;
    }
  }
  return bytes;
}

} // namespace torchnpu_sim::driver
