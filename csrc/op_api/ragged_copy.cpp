#include "op_api/ragged_copy.h"

#include <ATen/Parallel.h>
#include <ATen/ops/full.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace op_api {
namespace {

constexpr std::int64_t kBytesPerTask = std::int64_t{128} << 10;

/// Writes runs of data that are followed by padding.
class RunWriter {
 public:
  explicit RunWriter(const at::Tensor& element) {
    if (!element.defined()) {
      return;
    }
    std::memcpy(block_.data(), element.const_data_ptr(), element.itemsize());
    for (std::size_t filled = element.itemsize(); filled < block_.size(); filled *= 2) {
      std::memcpy(&block_[filled], block_.data(), filled);
    }
    one_byte_ = std::memcmp(block_.data(), &block_[1], element.itemsize()) == 0;
  }

  void operator()(
      std::byte* to, const std::byte* from, std::size_t data, std::size_t padding) const {
    const std::size_t total = data + padding;
    if (data >= kChunk && total <= kLongestShortRun && total % kChunk == 0) {
      write_short(to, from, data, total);
      return;
    }
    if (data > 0) {
      std::memcpy(to, from, data);
    }
    fill(to + data, padding);
  }

 private:
  static constexpr std::size_t kChunk = 32; // a multiple of every element size
  static constexpr std::size_t kLongestShortRun = 1024;

  /// memcpy's branches on a random length cost more than a short copy. This loop is as long for
  /// every run of a batch, and picks each chunk's source by arithmetic.
  void write_short(
      std::byte* to, const std::byte* from, std::size_t data, std::size_t total) const {
    const std::array sources{block_.data(), from};
    for (std::size_t at = 0; at < total; at += kChunk) {
      std::memcpy(to + at, sources[at + kChunk <= data ? 1 : 0] + at, kChunk);
    }
    std::memcpy(to + data - kChunk, from + data - kChunk, kChunk); // the chunk where data ends
  }

  void fill(std::byte* to, std::size_t nbytes) const {
    if (one_byte_) {
      std::memset(to, static_cast<int>(block_[0]), nbytes);
      return;
    }
    for (; nbytes > block_.size(); to += block_.size(), nbytes -= block_.size()) {
      std::memcpy(to, block_.data(), block_.size());
    }
    std::memcpy(to, block_.data(), nbytes);
  }

  alignas(64) std::array<std::byte, 4096> block_{}; // padding elements; stays in the L1 cache
  bool one_byte_ = true;
};

/// Visits a padded batch as runs: `on_run(padded offset, part offset, data bytes, padding bytes)`.
///
/// Trailing axes that every part fills are folded into one "cell", so a batch of (length, 256) is
/// as cheap as a batch of vectors. Threads share out the rows of the first axis and not whole
/// parts, so a few large parts keep them as busy as many small ones.
template <class OnRun>
class Walk {
 public:
  Walk(const RaggedLayout& layout, OnRun on_run)
      : layout_(layout), slab_(layout.padded_sizes.slice(1)), axes_(slab_.size()), on_run_(on_run) {
    while (axes_ > 1 && all_parts_fill(axes_ - 1)) {
      --axes_;
    }
    steps_.resize(slab_.size());
    std::size_t step = layout.item_size;
    for (std::size_t axis = slab_.size(); axis-- > 0; step *= slab_[axis]) {
      steps_[axis] = step;
    }
  }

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
  bool all_parts_fill(std::size_t axis) const {
    for (std::size_t i = axis; i < layout_.part_sizes.size(); i += slab_.size()) {
      if (layout_.part_sizes[i] != slab_[axis]) {
        return false;
      }
    }
    return true;
  }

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
  std::size_t axes_;               // those that are left after folding
  std::vector<std::size_t> steps_; // the slab's strides in bytes
  OnRun on_run_;
};

} // namespace

at::Tensor padding_element(double value, at::ScalarType dtype) {
  // Two elements, because filling a single one skips the overflow check.
  return at::full({2}, value, at::TensorOptions(dtype));
}

void pad(
    const RaggedLayout& layout,
    const std::byte* parts,
    const at::Tensor& element,
    std::byte* padded) {
  const RunWriter write(element);
  Walk(
      layout,
      [&write, parts, padded](
          std::size_t at, std::size_t from, std::size_t data, std::size_t padding) {
        write(padded + at, parts + from, data, padding);
      })
      .run();
}

void crop(const RaggedLayout& layout, const std::byte* padded, std::byte* parts) {
  Walk(
      layout,
      [parts, padded](std::size_t at, std::size_t from, std::size_t data, std::size_t /*padding*/) {
        if (data > 0) {
          std::memcpy(parts + from, padded + at, data);
        }
      })
      .run();
}

} // namespace op_api
