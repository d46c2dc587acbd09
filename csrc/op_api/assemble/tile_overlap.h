#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include "op_api/assemble/tile_copy.h"

namespace op_api {

/// The first tile that overlaps an earlier one, after the first of those that it overlaps.
/// Takes O(n log n) time for n tiles, plus at most one bit of work for each element of the target.
std::optional<std::pair<std::size_t, std::size_t>> find_overlap(
    std::span<const Tile> tiles, std::size_t rank);

} // namespace op_api
