// Between strided nested tensors and padded batches.

#include <ATen/NestedTensorImpl.h>
#include <ATen/ops/full.h>
#include <c10/util/safe_numerics.h>
#include <torchnpu_sim/launch.h>

#include <algorithm>

#include "launch/handwritten_kernel.h"
#include "op_api/padding/ragged_copy.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

std::span<const std::int64_t> values_of(const at::Tensor& metadata) {
  return {metadata.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(metadata.numel())};
}

/// The number of parts, then their largest extent along each axis.
at::DimVector tight_sizes(const at::Tensor& part_sizes) {
  const std::span<const std::int64_t> sizes = values_of(part_sizes);
  const auto rank = static_cast<std::size_t>(part_sizes.size(1));
  at::DimVector result{part_sizes.size(0)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    std::uint64_t largest = 0; // unsigned, so that a negative size is the largest of all
    for (std::size_t i = axis; i < sizes.size(); i += rank) {
      largest = std::max<std::uint64_t>(largest, sizes[i]);
    }
    result.push_back(static_cast<std::int64_t>(largest));
    TORCH_CHECK(
        result.back() >= 0, "A part of a nested tensor has the negative size ", result.back());
  }
  return result;
}

/// The elements in all parts, whose padded batch must be known not to overflow.
/// Throws unless each part is contiguous, and begins where the last one ends.
template <std::size_t kRank>
std::int64_t packed_length(const at::native::NestedTensorImpl& nested, std::size_t dynamic_rank) {
  const std::size_t rank = kRank != std::dynamic_extent ? kRank : dynamic_rank;
  const std::int64_t* sizes = values_of(nested.get_nested_sizes()).data();
  const std::int64_t* strides = values_of(nested.get_nested_strides()).data();
  std::int64_t total = 0;
  for (const std::int64_t offset : values_of(nested.get_storage_offsets())) {
    std::int64_t length = 1;
    bool packed = offset == total;
    for (std::size_t axis = rank; axis-- > 0;) {
      packed = packed && (strides[axis] == length || sizes[axis] == 1);
      length *= sizes[axis];
    }
    TORCH_CHECK(
        packed || length == 0,
        "to_padded_tensor only supports contiguous nested tensors; call .contiguous() first");
    total += length;
    sizes += rank;
    strides += rank;
  }
  return total;
}

/// With many short parts this pass rivals the copy, so the usual ranks get unrolled loops.
std::int64_t packed_length(const at::native::NestedTensorImpl& nested) {
  switch (const auto rank = static_cast<std::size_t>(nested.get_nested_sizes().size(1))) {
    case 1:
      return packed_length<1>(nested, rank);
    case 2:
      return packed_length<2>(nested, rank);
    default:
      return packed_length<std::dynamic_extent>(nested, rank);
  }
}

void check_holds(at::IntArrayRef padded, at::IntArrayRef tight) {
  for (std::size_t axis = 0; axis < tight.size(); ++axis) {
    TORCH_CHECK(
        padded[axis] >= tight[axis],
        "The padded size ",
        padded,
        " is less than the nested tensor's ",
        tight,
        " in dimension ",
        axis,
        ". Truncation is not supported.");
  }
}

at::Tensor pad_nested(const at::Tensor& self, double padding, at::OptionalIntArrayRef output_size) {
  const at::native::NestedTensorImpl& nested = *at::native::get_nested_tensor_impl(self);
  const at::Tensor& part_sizes = nested.get_nested_sizes();
  const at::TensorOptions options = at::TensorOptions(self.dtype()).device(self.device());
  if (part_sizes.dim() == 0 || part_sizes.size(0) == 0) {
    return torchnpu_sim::empty({0}, options);
  }
  TORCH_CHECK(
      part_sizes.size(1) > 0,
      "to_padded_tensor: 0-d parts have no axis to pad; use torch.stack(nested.unbind())");

  const at::DimVector tight = tight_sizes(part_sizes);
  std::uint64_t slots = 0;
  TORCH_CHECK(
      !c10::safe_multiplies_u64(tight, &slots) && slots <= INT64_MAX,
      "to_padded_tensor: the padded size ",
      at::IntArrayRef(tight),
      " overflows int64");
  const std::int64_t length = packed_length(nested);
  const at::Tensor buffer = nested.get_unsafe_storage_as_tensor();
  TORCH_CHECK(
      length > 0, "to_padded_tensor: at least one constituent tensor should have non-zero numel");
  // As on the CPU. torch forgets where a slice starts, so spare storage may mean the wrong rows.
  TORCH_CHECK(
      length == buffer.numel(),
      c10::str("to_padded_tensor: the parts have ", length, " elements, but their storage has "),
      buffer.numel(),
      length < buffer.numel() ? "; build it from a list of parts, not from a slice" : "");
  const at::IntArrayRef sizes = output_size.value_or(tight);
  TORCH_CHECK(
      sizes.size() == tight.size(),
      "Length of output_size does not match the nested tensor: got ",
      sizes,
      " for ",
      tight.size(),
      " dimensions");
  check_holds(sizes, tight);

  at::Tensor padded = torchnpu_sim::empty(sizes, options);
  torchnpu_sim::Launch launch("to_padded_tensor", self.device());
  // As on the CPU, a padding value that is not needed need not fit the dtype.
  // Two elements, because filling a single one skips the overflow check.
  const at::Tensor element = padded.numel() > length
                                 ? at::full({2}, padding, at::TensorOptions(self.dtype()))
                                 : at::Tensor();
  pad({values_of(part_sizes), values_of(nested.get_storage_offsets()), sizes, self.element_size()},
      launch.read(buffer).data(),
      element,
      launch.write(padded).data());
  return padded;
}

} // namespace

/// The generated registration for nested tensors names this function bare, as op-plugin's does. So
/// it takes the call to the pipeline itself.
at::Tensor to_padded_tensor(
    const at::Tensor& self, double padding, at::OptionalIntArrayRef output_size) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      self.is_nested(), "to_padded_tensor takes a nested tensor, but got a dense one");
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::to_padded_tensor", "");
  static const auto* const kernel = new torchnpu_sim::HandwrittenKernel(
      c10::KernelFunction::makeFromUnboxedFunction(TORCH_FN(pad_nested)));
  const std::array<c10::IValue, 3> arguments{self, padding, output_size};
  return kernel->run(op, self.key_set(), arguments)[0].toTensor();
}

/// The gradient of to_padded_tensor. Unlike the CPU's, it takes a batch that has been padded too.
at::Tensor _nested_from_padded(
    const at::Tensor& padded,
    const at::Tensor& cpu_nested_shape_example,
    bool fuse_transform_0213) {
  const at::Tensor part_sizes = cpu_nested_shape_example.contiguous();
  TORCH_CHECK(
      part_sizes.is_cpu() && part_sizes.scalar_type() == at::kLong,
      "_nested_from_padded: the sizes must be an int64 CPU tensor");
  at::Tensor batch = padded;
  if (fuse_transform_0213) {
    TORCH_CHECK(padded.dim() == 4, "_nested_from_padded: the 0213 transform needs 4 dimensions");
    batch = padded.transpose(1, 2).flatten(2);
  }
  batch = batch.contiguous();
  if (part_sizes.dim() == 0) { // no parts
    return at::detail::make_tensor<at::native::NestedTensorImpl>(
        torchnpu_sim::empty({0}, padded.options()), part_sizes);
  }
  TORCH_CHECK(
      part_sizes.dim() == 2 && part_sizes.size(1) > 0 && part_sizes.size(1) + 1 == batch.dim(),
      "_nested_from_padded: sizes of shape ",
      part_sizes.sizes(),
      " do not describe parts of ",
      batch.sizes());
  check_holds(batch.sizes(), tight_sizes(part_sizes));

  const std::int64_t length = part_sizes.prod(1).sum().item<std::int64_t>();
  const at::Tensor buffer = torchnpu_sim::empty({length}, padded.options());
  at::Tensor result = at::detail::make_tensor<at::native::NestedTensorImpl>(buffer, part_sizes);
  const at::Tensor& offsets = at::native::get_nested_tensor_impl(result)->get_storage_offsets();
  torchnpu_sim::Launch launch("_nested_from_padded", padded.device());
  crop(
      {values_of(part_sizes), values_of(offsets), batch.sizes(), batch.element_size()},
      launch.read(batch).data(),
      launch.write(buffer).data());
  return result;
}

} // namespace op_api
