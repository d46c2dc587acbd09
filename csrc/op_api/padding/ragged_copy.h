// Moves ragged parts into and out of a padded batch, in one pass and for any dtype.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace op_api {

/// Contiguous parts of equal rank in one buffer, beside a contiguous batch with a slab for each.
/// The caller has checked that each part lies in the buffer and fits its slab.
struct RaggedLayout {
  std::span<const std::int64_t> part_sizes;   // one row of `rank` extents for each part
  std::span<const std::int64_t> part_offsets; // in elements
  at::IntArrayRef padded_sizes; // the batch, which may exceed the parts, then the slab
  std::int64_t item_size;
};

/// Writes each byte of `padded` once, but for the overlapping stores that end a run, as in memcpy.
/// `element` is a CPU tensor that starts with the padding, or undefined if the parts fill the
/// batch.
void pad(
    const RaggedLayout& layout,
    const std::byte* parts,
    const at::Tensor& element,
    std::byte* padded);

/// The inverse: crops each slab into its part.
void crop(const RaggedLayout& layout, const std::byte* padded, std::byte* parts);

} // namespace op_api
