#include "op_api/assemble/tile_copy.h"

#include <ATen/Parallel.h>
#include <c10/util/SmallVector.h>

#include <algorithm>
#include <cstring>

namespace op_api {
namespace {

constexpr std::int64_t kBytesPerTask = std::int64_t{128} * 1024;
constexpr std::int64_t kStripElements = 32;

/// One level of a copy's loops. The steps count bytes.
struct Loop {
  std::int64_t count;
  std::int64_t from_step;
  std::int64_t to_step;
};
using Loops = c10::SmallVector<Loop, 8>;
using Axes = c10::SmallVector<std::size_t, 8>;

/// Works in strips, so that a transposed source stays in the cache from one row to the next.
template <std::size_t kItemSize>
void copy_elements(const std::byte* from, std::byte* to, Loop rows, Loop columns) {
  const std::int64_t strip = rows.from_step < columns.from_step ? kStripElements : columns.count;
  for (std::int64_t first = 0; first < columns.count; first += strip) {
    const std::int64_t last = std::min(first + strip, columns.count);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      for (std::int64_t column = first; column < last; ++column) {
        std::memcpy(
            to + row * rows.to_step + column * columns.to_step,
            from + row * rows.from_step + column * columns.from_step,
            kItemSize);
      }
    }
  }
}

void copy_plane(
    const std::byte* from, std::byte* to, Loop rows, Loop columns, std::int64_t item_size) {
  if (columns.from_step == item_size && columns.to_step == item_size) {
    for (std::int64_t row = 0; row < rows.count; ++row) {
      std::memcpy(to + row * rows.to_step, from + row * rows.from_step, columns.count * item_size);
    }
    return;
  }
  switch (item_size) {
    case 1:
      return copy_elements<1>(from, to, rows, columns);
    case 2:
      return copy_elements<2>(from, to, rows, columns);
    case 4:
      return copy_elements<4>(from, to, rows, columns);
    case 8:
      return copy_elements<8>(from, to, rows, columns);
    default:
      TORCH_INTERNAL_ASSERT(item_size == 16, "no dtype has ", item_size, " bytes");
      return copy_elements<16>(from, to, rows, columns);
  }
}

void run(const std::byte* from, std::byte* to, std::span<const Loop> loops, std::int64_t item) {
  if (loops.size() <= 2) {
    const Loop once{1, item, item};
    copy_plane(
        from, to, loops.size() == 2 ? loops[0] : once, loops.empty() ? once : loops.back(), item);
    return;
  }
  for (std::int64_t i = 0; i < loops[0].count; ++i) {
    run(from + i * loops[0].from_step, to + i * loops[0].to_step, loops.subspan(1), item);
  }
}

/// The part of the target from `begin` to `end` along one axis.
struct Band {
  std::size_t axis;
  std::int64_t begin;
  std::int64_t end;
};

void write_band(
    std::span<const Tile> tiles, const TileTarget& target, const Axes& axes, const Band& band) {
  const auto item = static_cast<std::int64_t>(target.item_size);
  Loops loops;
  for (const Tile& tile : tiles) {
    const std::byte* from = tile.data;
    std::byte* to = target.data;
    bool outside = false;
    loops.clear();
    for (const std::size_t axis : axes) {
      std::int64_t begin = tile.offsets[axis];
      std::int64_t end = begin + tile.sizes[axis];
      if (axis == band.axis) {
        begin = std::max(begin, band.begin);
        end = std::min(end, band.end);
        outside = begin >= end;
        if (outside) {
          break;
        }
      }
      to += begin * target.strides[axis] * item;
      from += (begin - tile.offsets[axis]) * tile.strides[axis] * item;
      if (end - begin == 1) {
        continue;
      }
      Loop loop{end - begin, tile.strides[axis] * item, target.strides[axis] * item};
      if (!loops.empty() && loops.back().from_step == loop.count * loop.from_step &&
          loops.back().to_step == loop.count * loop.to_step) {
        loop.count *= loops.pop_back_val().count;
      }
      loops.push_back(loop);
    }
    if (!outside) {
      run(from, to, loops, item);
    }
  }
}

/// The axes that have more than one index, from the largest stride to the smallest.
Axes memory_order(const TileTarget& target) {
  Axes axes;
  for (std::size_t axis = 0; axis < target.sizes.size(); ++axis) {
    if (target.sizes[axis] > 1) {
      axes.push_back(axis);
    }
  }
  std::ranges::sort(axes, std::greater(), [&](std::size_t axis) { return target.strides[axis]; });
  return axes;
}

/// False for what `unfold` and `as_strided` can make: two indices with one address.
bool surely_distinct(const TileTarget& target, const Axes& axes) {
  std::int64_t reach = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (target.strides[*axis] <= reach) {
      return false;
    }
    reach += (target.sizes[*axis] - 1) * target.strides[*axis];
  }
  return true;
}

/// What the tiles cover of the outermost axis that can keep all threads busy, or of the longest.
Band band_to_share(std::span<const Tile> tiles, const Axes& axes) {
  Band widest{0, 0, 0};
  for (const std::size_t axis : axes) {
    Band band{axis, INT64_MAX, 0};
    for (const Tile& tile : tiles) {
      band.begin = std::min(band.begin, tile.offsets[axis]);
      band.end = std::max(band.end, tile.offsets[axis] + tile.sizes[axis]);
    }
    if (band.end - band.begin >= 4 * at::get_num_threads()) {
      return band;
    }
    if (band.end - band.begin > widest.end - widest.begin) {
      widest = band;
    }
  }
  return widest;
}

} // namespace

// Threads share out the target and not the tiles: each writes its band of every tile, in order.
// So the last write wins without a lock, and one large tile is split like many small ones.
void write_tiles(std::span<const Tile> tiles, const TileTarget& target) {
  const Axes axes = memory_order(target);
  auto tasks = 0.0;
  for (const Tile& tile : tiles) {
    auto bytes = static_cast<double>(target.item_size);
    for (const std::size_t axis : axes) {
      bytes *= static_cast<double>(tile.sizes[axis]);
    }
    tasks += bytes / kBytesPerTask;
  }
  if (tasks < 2 || axes.empty() || !surely_distinct(target, axes)) {
    write_band(tiles, target, axes, {0, 0, INT64_MAX});
    return;
  }
  const Band all = band_to_share(tiles, axes);
  const auto grain = static_cast<std::int64_t>(static_cast<double>(all.end - all.begin) / tasks);
  at::parallel_for(all.begin, all.end, grain, [&](std::int64_t begin, std::int64_t end) {
    write_band(tiles, target, axes, {all.axis, begin, end});
  });
}

} // namespace op_api
