// Packs a list of tensors into the words of a ListTensor, and decodes such words.

#include <torchnpu_sim/list_tensor.h>

#include <algorithm>
#include <array>
#include <vector>

#include "device/counted_errors.h"
#include "launch/aliases.h"
#include "op_plugin/OpApiInterface.h"

namespace torchnpu_sim {
namespace {

void check_packable(const at::Tensor& tensor, std::size_t index, const at::Tensor& first) {
  TORCH_CHECK(
      tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested(),
      "ListTensor: tensor ",
      index,
      " is not a dense tensor");
  TORCH_CHECK(
      torchnpu_sim::is_on(first.device(), tensor.device(), "ListTensor") &&
          tensor.is_privateuseone(),
      "ListTensor: all tensors must be on one npu, but tensor ",
      index,
      " is on ",
      tensor.device());
  TORCH_CHECK(
      tensor.is_contiguous(),
      "ListTensor: tensor ",
      index,
      " is not contiguous, and the format has no strides; call .contiguous() first");
  TORCH_CHECK(
      !tensor.is_conj() && !tensor.is_neg(),
      "ListTensor: tensor ",
      index,
      " is lazily conjugated or negated; call .resolve_conj() or .resolve_neg() first");
  TORCH_CHECK(
      static_cast<std::uint64_t>(tensor.dim()) <= kMaxListTensorRank,
      "ListTensor: tensor ",
      index,
      " has rank ",
      tensor.dim(),
      "; the limit is ",
      kMaxListTensorRank);
  checked_extent(tensor);
}

std::uint32_t tag_of(ListStyle style, std::uint32_t index, std::uint32_t count) {
  if (style == ListStyle::Count) {
    return index == 0 ? count : 0;
  }
  return style == ListStyle::Aclnn ? 1 : index;
}

ListStyle style_named(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames{"index", "count", "aclnn", "pointer_only"};
  const auto position = std::ranges::find(kNames, name) - kNames.begin();
  TORCH_CHECK_VALUE(
      position < std::ssize(kNames),
      "ListTensor: unknown style '",
      name,
      "'; expected one of ",
      c10::Join(", ", kNames));
  return static_cast<ListStyle>(position);
}

} // namespace

at::Tensor pack_list_tensor(Launch& launch, at::TensorList tensors, ListStyle style) {
  TORCH_CHECK(!tensors.empty(), "ListTensor: the format cannot express an empty list");
  const auto count = static_cast<std::uint32_t>(tensors.size());
  std::vector<std::uint64_t> words{0};
  std::vector<std::uint64_t> addresses(count);
  if (style == ListStyle::PointerOnly) {
    words.push_back(detail::Head{0, count}.word());
    words.push_back(detail::kPointerOnlyFiller);
  }
  for (std::uint32_t index = 0; index < count; ++index) {
    const at::Tensor& tensor = tensors[index];
    check_packable(tensor, index, tensors[0]);
    addresses[index] = reinterpret_cast<std::uint64_t>(tensor.const_data_ptr());
    if (style != ListStyle::PointerOnly) {
      const auto rank = static_cast<std::uint32_t>(tensor.dim());
      words.push_back(detail::Head{rank, tag_of(style, index, count)}.word());
      words.insert(words.end(), tensor.sizes().begin(), tensor.sizes().end());
    }
  }
  words[0] = words.size() * detail::kWordBytes;

  at::Tensor packed =
      empty({std::ssize(words) + count}, at::TensorOptions(at::kLong).device(tensors[0].device()));
  std::ranges::copy(
      addresses, std::ranges::copy(words, launch.write<std::int64_t>(packed).begin()).out);
  return packed;
}

} // namespace torchnpu_sim

namespace op_api {

at::Tensor list_tensor_pack(at::TensorList tensors, c10::string_view style) {
  const auto on_npu = std::ranges::find_if(tensors, &at::Tensor::is_privateuseone);
  TORCH_CHECK(on_npu != tensors.end(), "ListTensor: expected tensors on an npu");
  torchnpu_sim::Launch launch("list_tensor_pack", on_npu->device());
  return torchnpu_sim::pack_list_tensor(launch, tensors, torchnpu_sim::style_named(style));
}

/// A row for each tensor: its address, its rank (-1 in a pointer-only list), and its extents,
/// padded with zeros to the largest rank.
at::Tensor list_tensor_decode(const at::Tensor& words) {
  TORCH_CHECK(
      words.scalar_type() == at::kLong && words.dim() == 1 && words.is_contiguous(),
      "ListTensor: the words must be a contiguous 1-d int64 tensor, but got ",
      words.scalar_type(),
      " of shape ",
      words.sizes(),
      " and strides ",
      words.strides());
  TORCH_CHECK(words.numel() > 0, "ListTensor: there are no words");
  torchnpu_sim::Launch launch("list_tensor_decode", words.device());
  torchnpu_sim::DeviceMemory memory(launch);
  const std::size_t length = torchnpu_sim::checked_extent(words);
  const torchnpu_sim::detail::DecodedList list(words.const_data_ptr(), length);

  const auto shape_of = [&](std::size_t index) {
    return list.has_shapes() ? list.shape(index) : std::span<const std::uint64_t>();
  };
  std::int64_t width = 2;
  for (std::size_t index = 0; index < list.size(); ++index) {
    width = std::max(width, 2 + std::ssize(shape_of(index)));
  }
  at::Tensor table = torchnpu_sim::empty({std::ssize(list), width}, words.options());
  const std::span<std::int64_t> cells = launch.write<std::int64_t>(table);
  std::ranges::fill(cells, 0);
  for (std::size_t index = 0; index < list.size(); ++index) {
    const std::span<std::int64_t> row = cells.subspan(index * width, width);
    row[0] = static_cast<std::int64_t>(list.address(index));
    row[1] = list.has_shapes() ? std::ssize(shape_of(index)) : -1;
    std::ranges::copy(shape_of(index), row.begin() + 2);
  }
  return table;
}

} // namespace op_api
