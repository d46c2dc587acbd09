#include "op_api/assemble/tile_overlap.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

namespace op_api {
namespace {

/// The places along one axis where a tile begins or ends, in order.
std::vector<std::int64_t> edges_along(std::span<const Tile> tiles, std::size_t axis) {
  // Tiles of a grid share their edges, so a memory of recent ones spares most of the sort.
  constexpr std::size_t kSlots = 509;
  std::vector<std::int64_t> recent(kSlots, -1);
  std::vector<std::int64_t> edges;
  for (const Tile& tile : tiles) {
    for (const std::int64_t edge : {tile.offsets[axis], tile.offsets[axis] + tile.sizes[axis]}) {
      if (std::exchange(recent[edge % kSlots], edge) != edge) {
        edges.push_back(edge);
      }
    }
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

/// The target, cut at every edge of every tile, with one bit for each cell. A regular tiling has a
/// cell for each tile, and none has more cells than elements.
class CellGrid {
 public:
  CellGrid(std::span<const Tile> tiles, std::size_t rank) : claim_(rank) {
    std::size_t cells = 1;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      edges_.push_back(edges_along(tiles, axis));
      cells *= edges_.back().size() - 1;
    }
    // calloc, because scattered tiles touch few pages of a large grid.
    bits_.reset(static_cast<std::uint64_t*>(std::calloc(cells / 64 + 1, sizeof(std::uint64_t))));
    if (bits_ == nullptr) {
      throw std::bad_alloc();
    }
  }

  /// Marks the tile's cells. False if one was taken.
  bool claim(const Tile& tile) {
    for (std::size_t axis = 0; axis < edges_.size(); ++axis) {
      const std::vector<std::int64_t>& edges = edges_[axis];
      const auto begin = std::ranges::lower_bound(edges, tile.offsets[axis]);
      const auto end = std::find(begin, edges.end(), tile.offsets[axis] + tile.sizes[axis]);
      claim_[axis] = {begin - edges.begin(), end - edges.begin()};
    }
    return claim_from(0, 0);
  }

 private:
  bool claim_from(std::size_t axis, std::size_t cell) {
    if (axis == edges_.size()) {
      const std::uint64_t bit = std::uint64_t{1} << cell % 64;
      std::uint64_t& word = bits_.get()[cell / 64];
      return (std::exchange(word, word | bit) & bit) == 0;
    }
    for (std::size_t i = claim_[axis].first; i < claim_[axis].second; ++i) {
      if (!claim_from(axis + 1, cell * (edges_[axis].size() - 1) + i)) {
        return false;
      }
    }
    return true;
  }

  std::vector<std::vector<std::int64_t>> edges_;
  std::vector<std::pair<std::size_t, std::size_t>> claim_; // a range of cells for each axis
  std::unique_ptr<std::uint64_t, void (*)(void*)> bits_{nullptr, &std::free};
};

bool overlap(const Tile& a, const Tile& b, std::size_t rank) {
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (a.offsets[axis] + a.sizes[axis] <= b.offsets[axis] ||
        b.offsets[axis] + b.sizes[axis] <= a.offsets[axis]) {
      return false;
    }
  }
  return true;
}

} // namespace

std::optional<std::pair<std::size_t, std::size_t>> find_overlap(
    std::span<const Tile> tiles, std::size_t rank) {
  if (tiles.size() < 2) {
    return std::nullopt;
  }
  CellGrid grid(tiles, rank);
  for (std::size_t later = 0; later < tiles.size(); ++later) {
    if (!grid.claim(tiles[later])) {
      const auto earlier = std::ranges::find_if(
          tiles, [&](const Tile& tile) { return overlap(tile, tiles[later], rank); });
      return std::pair(static_cast<std::size_t>(earlier - tiles.begin()), later);
    }
  }
  return std::nullopt;
}

} // namespace op_api
