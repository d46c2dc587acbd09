#pragma once

#include "driver/memory_stats.h"

namespace torchnpu_sim::driver {

/// What would stay reserved if the cache were released. It leaves out held blocks, and the unused
/// parts of an expandable segment's pages.
inline std::size_t unreleasable_bytes(const MemoryStats& stats) {
  return stats.allocated_bytes.all.current + stats.inactive_split_bytes.all.current;
}

} // namespace torchnpu_sim::driver
