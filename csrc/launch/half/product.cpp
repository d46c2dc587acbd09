#include "launch/half/product.h"

#include <c10/util/strides.h>

#include <algorithm>
#include <array>
#include <span>

#include "launch/half/float32_call.h"

namespace torchnpu_sim {
namespace {

constexpr std::int64_t kTileSide = 1024;

/// A step along an axis of `total` elements.
struct Span {
  std::int64_t step;
  std::int64_t total;
  std::int64_t start = 0;

  std::int64_t size() const { return std::min(step, total - start); }
  bool is_inside() const { return start < total; }
};

/// A tile of a matrix, or the same tile of some matrices of a batch.
at::Tensor tile_of(const at::Tensor& tensor, Span batch, Span rows, Span columns) {
  const std::array<Span, 3> spans{batch, rows, columns};
  at::DimVector sizes;
  std::int64_t offset = tensor.storage_offset();
  for (const Span& span : std::span(spans).last(tensor.dim())) {
    offset += span.start * tensor.stride(std::ssize(sizes));
    sizes.push_back(span.size());
  }
  return tensor.as_strided(sizes, tensor.strides(), offset);
}

} // namespace

at::DimVector MatrixProduct::result_sizes() const {
  at::DimVector sizes(left.sizes());
  sizes.back() = right.size(-1);
  return sizes;
}

void MatrixProduct::accumulate_into(const at::Tensor& out) const {
  const auto along = [](std::int64_t total) { return Span{std::min(total, kTileSide), total}; };
  Span rows = along(left.size(-2));
  Span inner = along(left.size(-1));
  Span columns = along(right.size(-1));
  const std::int64_t largest_tile =
      std::max({rows.step * inner.step, inner.step * columns.step, rows.step * columns.step});
  Span batch{kTileSide * kTileSide / largest_tile, left.dim() == 3 ? left.size(0) : 1};
  const bool adds = addend.defined() && !beta.equal(0);
  const at::Tensor start = adds ? addend.expand(out.sizes()) : at::Tensor();

  for (; batch.is_inside(); batch.start += batch.step) {
    for (rows.start = 0; rows.is_inside(); rows.start += rows.step) {
      for (columns.start = 0; columns.is_inside(); columns.start += columns.step) {
        const at::Tensor target = tile_of(out, batch, rows, columns);
        const at::Tensor sum =
            float32_scratch(target.sizes(), c10::contiguous_strides(target.sizes()));
        if (adds) {
          sum.copy_(tile_of(start, batch, rows, columns));
        }
        for (inner.start = 0; inner.is_inside(); inner.start += inner.step) {
          const at::Tensor a = widened(tile_of(left, batch, rows, inner));
          const at::Tensor b = widened(tile_of(right, batch, inner, columns));
          const at::Scalar kept = inner.start > 0 ? 1 : (adds ? beta : 0);
          sum.dim() == 2 ? sum.addmm_(a, b, kept, alpha) : sum.baddbmm_(a, b, kept, alpha);
        }
        target.copy_(sum);
      }
    }
  }
}

} // namespace torchnpu_sim
