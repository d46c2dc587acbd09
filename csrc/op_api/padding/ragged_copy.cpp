#include "op_api/padding/ragged_copy.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace op_api {
namespace {

constexpr std::int64_t kBytesPerTask = std::int64_t{128} * 1024;

constexpr std::size_t kChunk = 32; // a multiple of every element size
constexpr std::size_t kLongestShortSlab = 1024;

/// Fills memory with one element by copying from a block of them, which stays in the L1 cache.
class Filler {
 public:
  explicit Filler(const at::Tensor& element) {
    if (!element.defined()) {
      return;
    }
    std::memcpy(block_.data(), element.const_data_ptr(), element.itemsize());
    for (std::size_t filled = element.itemsize(); filled < block_.size(); filled *= 2) {
      std::memcpy(&block_[filled], block_.data(), filled);
    }
    one_byte_ = std::memcmp(block_.data(), &block_[1], element.itemsize()) == 0;
  }

  void operator()(std::byte* to, std::size_t nbytes) const {
    if (one_byte_) {
      std::memset(to, static_cast<int>(block_[0]), nbytes);
      return;
    }
    for (; nbytes > block_.size(); to += block_.size(), nbytes -= block_.size()) {
      std::memcpy(to, block_.data(), block_.size());
    }
    std::memcpy(to, block_.data(), nbytes);
  }

  const std::byte* block() const { return block_.data(); }

 private:
  alignas(64) std::array<std::byte, 4096> block_{};
  bool one_byte_ = true;
};

/// The slab's axes, less the trailing ones that every part fills: those are folded into one cell,
/// so that a batch of (length, 256) is as cheap as a batch of vectors.
struct FoldedSlab {
  explicit FoldedSlab(const RaggedLayout& layout)
      : sizes(layout.padded_sizes.slice(1)), axes(sizes.size()), steps(axes) {
    const auto all_parts_fill = [&](std::size_t axis) {
      for (std::size_t i = axis; i < layout.part_sizes.size(); i += sizes.size()) {
        if (layout.part_sizes[i] != sizes[axis]) {
          return false;
        }
      }
      return true;
    };
    while (axes > 1 && all_parts_fill(axes - 1)) {
      --axes;
    }
    nbytes = layout.item_size;
    for (std::size_t axis = sizes.size(); axis-- > 0; nbytes *= sizes[axis]) {
      steps[axis] = nbytes;
    }
  }

  at::IntArrayRef sizes;
  std::size_t axes;               // those that are left after folding
  std::vector<std::size_t> steps; // strides in bytes
  std::size_t nbytes;
};

[[gnu::always_inline]] inline void copy_chunk(std::byte* to, const std::byte* from) {
  using Chunk [[gnu::vector_size(kChunk), gnu::aligned(1), gnu::may_alias]] = char;
  *reinterpret_cast<Chunk*>(to) = *reinterpret_cast<const Chunk*>(from);
}

/// Pads the parts [begin, end) into slabs that are one short run each. There memcpy's branches on
/// a random length cost more than the copy, so this loop is equally long for every slab, and picks
/// each chunk's source without a branch.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
void pad_short_slabs(
    RaggedLayout layout,
    const FoldedSlab& slab,
    const std::byte* parts,
    const Filler& fill,
    std::byte* padded,
    std::size_t begin,
    std::size_t end) {
  const std::size_t rank = slab.sizes.size();
  const std::size_t cell = slab.steps[0];
  const std::size_t total = slab.nbytes;
  for (std::size_t part = begin; part < end; ++part) {
    std::byte* to = padded + part * total;
    const std::byte* from = parts + layout.part_offsets[part] * layout.item_size;
    const std::size_t data = layout.part_sizes[part * rank] * cell;
    const std::array sources{fill.block(), from};
#pragma GCC unroll 4
    for (std::size_t stop = kChunk; stop < total; stop += kChunk) {
      copy_chunk(to + stop - kChunk, sources[stop <= data ? 1 : 0] + stop - kChunk);
    }
    copy_chunk(to + total - kChunk, fill.block());
    if (data >= kChunk) {
      copy_chunk(to + data - kChunk, from + data - kChunk); // the chunk in which the data ends
    } else if (data > 0) {
      std::memcpy(to, from, data);
    }
  }
}

/// Visits a padded batch as runs: `on_run(padded offset, part offset, data bytes, padding bytes)`.
/// Threads share out the rows of the first axis and not whole parts, so a few large parts keep them
/// as busy as many small ones.
template <class OnRun>
class Walk {
 public:
  Walk(const RaggedLayout& layout, const FoldedSlab& slab, OnRun on_run)
      : layout_(layout), slab_(slab.sizes), axes_(slab.axes), steps_(slab.steps), on_run_(on_run) {}

  void run() const {
    const std::int64_t rows = slab_[0];
    const auto row_bytes = static_cast<std::int64_t>(steps_[0]);
    if (rows == 0 || row_bytes == 0) {
      return;
    }
    const std::int64_t grain = std::max<std::int64_t>(kBytesPerTask / row_bytes, 1);
    at::parallel_for(
        0, layout_.padded_sizes[0] * rows, grain, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t part = begin / rows; part * rows < end; ++part) {
            visit_rows(
                part,
                std::max<std::int64_t>(begin - part * rows, 0),
                std::min(end - part * rows, rows));
          }
        });
  }

 private:
  void visit_rows(std::size_t part, std::size_t begin, std::size_t end) const {
    const std::size_t at = (part * slab_[0] + begin) * steps_[0];
    if (part >= layout_.part_offsets.size()) {
      on_run_(at, 0, 0, (end - begin) * steps_[0]);
      return;
    }
    const std::int64_t* sizes = &layout_.part_sizes[part * slab_.size()];
    std::size_t part_row_bytes = steps_[axes_ - 1];
    for (std::size_t axis = 1; axis < axes_; ++axis) {
      part_row_bytes *= sizes[axis];
    }
    const std::size_t first = std::min<std::size_t>(begin, sizes[0]);
    const std::size_t filled = std::min<std::size_t>(end, sizes[0]) - first;
    std::size_t from = layout_.part_offsets[part] * layout_.item_size + first * part_row_bytes;
    if (axes_ == 1) {
      on_run_(at, from, filled * steps_[0], (end - begin - filled) * steps_[0]);
    } else {
      visit(0, sizes, filled, end - begin, at, from);
    }
  }

  /// `filled` of the `count` slices along `axis` that start at `at` hold data.
  void visit(
      std::size_t axis,
      const std::int64_t* sizes,
      std::size_t filled,
      std::size_t count,
      std::size_t at,
      std::size_t& from) const {
    const std::size_t step = steps_[axis];
    if (axis + 1 == axes_) {
      on_run_(at, from, filled * step, (count - filled) * step);
      from += filled * step;
      return;
    }
    for (std::size_t i = 0; i < filled; ++i) {
      visit(axis + 1, sizes, sizes[axis + 1], slab_[axis + 1], at + i * step, from);
    }
    on_run_(at + filled * step, from, 0, (count - filled) * step);
  }

  const RaggedLayout& layout_;
  at::IntArrayRef slab_;
  std::size_t axes_;
  std::span<const std::size_t> steps_;
  OnRun on_run_;
};

} // namespace

void pad(
    const RaggedLayout& layout,
    const std::byte* parts,
    const at::Tensor& element,
    std::byte* padded) {
  const Filler fill(element);
  const FoldedSlab slab(layout);
  if (slab.axes == 1 && kChunk <= slab.nbytes && slab.nbytes <= kLongestShortSlab) {
    const std::int64_t count = std::ssize(layout.part_offsets);
    at::parallel_for(
        0, count, kBytesPerTask / slab.nbytes, [&](std::int64_t begin, std::int64_t end) {
          pad_short_slabs(layout, slab, parts, fill, padded, begin, end);
        });
    fill(padded + count * slab.nbytes, (layout.padded_sizes[0] - count) * slab.nbytes);
    return;
  }
  const auto write = [&fill, parts, padded](
                         std::size_t at, std::size_t from, std::size_t data, std::size_t padding) {
    if (data > 0) {
      std::memcpy(padded + at, parts + from, data);
    }
    fill(padded + at + data, padding);
  };
  Walk(layout, slab, write).run();
}

void crop(const RaggedLayout& layout, const std::byte* padded, std::byte* parts) {
  const auto read =
      [parts, padded](std::size_t at, std::size_t from, std::size_t data, std::size_t /*padding*/) {
        if (data > 0) {
          std::memcpy(parts + from, padded + at, data);
        }
      };
  const FoldedSlab slab(layout);
  Walk(layout, slab, read).run();
}

} // namespace op_api
