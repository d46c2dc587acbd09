// Between jagged values and padded batches. Unlike the strided layout, this one may truncate.

#include <ATen/ops/_jagged_to_padded_dense_forward.h>
#include <ATen/ops/zeros.h>
#include <torchnpu_sim/launch.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "op_api/padding/ragged_copy.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

/// The sequences of a jagged tensor as vectors of elements, cut to the length of a slab.
struct Sequences {
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> starts;
  std::int64_t kept = 0; // the sum of `lengths`
};

at::Tensor the_offsets(const char* op, at::TensorList offsets) {
  TORCH_CHECK(
      offsets.size() == 1,
      op,
      ": only one jagged dimension is supported, but got ",
      offsets.size());
  const at::Tensor& tensor = offsets[0];
  TORCH_CHECK(
      tensor.dim() == 1 && tensor.numel() > 0,
      op,
      ": expected 1-D offsets with at least one entry, but got ",
      tensor.sizes());
  TORCH_CHECK(
      at::isIntegralType(tensor.scalar_type(), /*includeBool=*/false),
      op,
      ": expected integer offsets, but got ",
      tensor.scalar_type());
  return tensor.to(at::kLong).contiguous();
}

Sequences sequences_of(
    const char* op,
    std::span<const std::int64_t> offsets,
    std::int64_t rows,
    std::int64_t max_length,
    std::int64_t row_size) {
  Sequences sequences{
      std::vector<std::int64_t>(offsets.size() - 1), std::vector<std::int64_t>(offsets.size() - 1)};
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    TORCH_CHECK(
        0 <= offsets[i] && offsets[i] <= offsets[i + 1] && offsets[i + 1] <= rows,
        op,
        ": offsets must ascend within [0, ",
        rows,
        "], but sequence ",
        i,
        " runs from ",
        offsets[i],
        " to ",
        offsets[i + 1]);
    sequences.starts[i] = offsets[i] * row_size;
    sequences.lengths[i] = std::min(offsets[i + 1] - offsets[i], max_length) * row_size;
    sequences.kept += sequences.lengths[i];
  }
  return sequences;
}

/// The jagged operator converts its padding in a way of its own, on which torch's reductions rely:
/// infinities become an integer's limits, and little overflows. So the CPU pads one empty sequence.
at::Tensor jagged_padding_element(double value, at::ScalarType dtype) {
  const at::Tensor no_values = at::zeros({0}, at::TensorOptions(dtype));
  return at::_jagged_to_padded_dense_forward(no_values, {at::zeros({2}, at::kLong)}, {2}, value);
}

} // namespace

at::Tensor _jagged_to_padded_dense_forward(
    const at::Tensor& values,
    at::TensorList offsets,
    at::IntArrayRef max_lengths,
    double padding_value) {
  constexpr const char* kName = "_jagged_to_padded_dense_forward";
  const at::Tensor bounds = the_offsets(kName, offsets);
  TORCH_CHECK(
      max_lengths.size() == 1, kName, ": expected one maximum length, but got ", max_lengths);
  TORCH_CHECK(values.dim() > 0, kName, ": values must have at least one dimension");
  const at::Tensor source = values.contiguous();
  at::DimVector sizes{bounds.numel() - 1, max_lengths[0]};
  sizes.append(source.sizes().begin() + 1, source.sizes().end());
  at::Tensor padded = torchnpu_sim::empty(sizes, source.options());

  torchnpu_sim::Launch launch(kName, source.device());
  const std::int64_t row_size = c10::multiply_integers(source.sizes().slice(1));
  const Sequences sequences =
      sequences_of(kName, launch.read<std::int64_t>(bounds), source.size(0), sizes[1], row_size);
  const at::Tensor element = jagged_padding_element(padding_value, source.scalar_type());
  if (padded.numel() > 0) {
    pad({sequences.lengths,
         sequences.starts,
         {sizes[0], sizes[1] * row_size},
         source.element_size()},
        launch.read(source).data(),
        element,
        launch.write(padded).data());
  }
  return padded;
}

at::Tensor _padded_dense_to_jagged_forward(
    const at::Tensor& dense, at::TensorList offsets, std::optional<std::int64_t> total_L) {
  constexpr const char* kName = "_padded_dense_to_jagged_forward";
  const at::Tensor bounds = the_offsets(kName, offsets);
  TORCH_CHECK(
      dense.dim() >= 2 && dense.size(0) == bounds.numel() - 1,
      kName,
      ": expected a batch of ",
      bounds.numel() - 1,
      " padded sequences, but got ",
      dense.sizes());
  const at::Tensor source = dense.contiguous();

  torchnpu_sim::Launch launch(kName, source.device());
  const std::span<const std::int64_t> ends = launch.read<std::int64_t>(bounds);
  TORCH_CHECK(
      total_L.value_or(ends.back()) == ends.back(),
      kName,
      ": final offset should match total_L value, but got ",
      ends.back(),
      " and ",
      total_L.value_or(0));
  at::DimVector sizes(source.sizes().slice(1));
  sizes[0] = ends.back();
  at::Tensor values = torchnpu_sim::empty(sizes, source.options());
  const std::int64_t row_size = c10::multiply_integers(source.sizes().slice(2));
  const Sequences sequences = sequences_of(kName, ends, sizes[0], source.size(1), row_size);
  const std::span<std::byte> target = launch.write(values);
  if (sequences.kept < values.numel()) { // what padding cut off has no gradient
    std::memset(target.data(), 0, target.size());
  }
  crop(
      {sequences.lengths,
       sequences.starts,
       {source.size(0), source.size(1) * row_size},
       source.element_size()},
      launch.read(source).data(),
      target.data());
  return values;
}

} // namespace op_api
