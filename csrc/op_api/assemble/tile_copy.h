// Copies strided tiles into a strided tensor, for any dtype and rank.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace op_api {

/// Host memory and its place in a target. Each array has one entry for each of the target's axes.
struct Tile {
  const std::byte* data;
  const std::int64_t* sizes;   // none is 0
  const std::int64_t* strides; // in elements
  const std::int64_t* offsets;
};

struct TileTarget {
  std::byte* data;
  std::span<const std::int64_t> sizes;
  std::span<const std::int64_t> strides;
  std::size_t item_size;
};

/// Where tiles overlap, the later one stays. The caller has checked that each lies inside the
/// target and shares no memory with it.
void write_tiles(std::span<const Tile> tiles, const TileTarget& target);

} // namespace op_api
