// Operators that change what a tensor looks at, and no values.

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/ResizeCommon.h>
#include <ATen/ops/_nested_view_from_buffer_native.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/_reshape_from_tensor_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <torch/library.h>

#include <algorithm>

#include "aten/factories.h"
#include "device/allocator.h"
#include "device/device.h"
#include "device/storage.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

// torch's resize_ and set_ would grow a storage with memcpy, so it is grown for them in advance.
void grow_to_hold(
    const c10::Storage& storage,
    at::IntArrayRef size,
    at::IntArrayRef stride,
    std::size_t item_size,
    std::int64_t offset) {
  const auto negative = [](std::int64_t value) { return value < 0; };
  at::detail::check_size_nonnegative(size);
  TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
  TORCH_CHECK(
      std::ranges::none_of(stride, negative), "Negative strides are not supported, got ", stride);
  if (std::ranges::count(size, 0) > 0) {
    return;
  }
  const std::size_t nbytes =
      stride.empty() ? at::detail::computeStorageNbytesContiguous(size, item_size, offset)
                     : at::detail::computeStorageNbytes(size, stride, item_size, offset);
  if (nbytes > storage.nbytes()) {
    resize_storage(storage, nbytes);
  }
}

const at::Tensor& resize_(
    const at::Tensor& self, at::IntArrayRef size, std::optional<at::MemoryFormat> format) {
  const auto old_nbytes = static_cast<std::int64_t>(self.storage().nbytes());
  grow_to_hold(self.storage(), size, {}, self.itemsize(), self.storage_offset());
  const at::Tensor& resized = at::native::resize_(self, size, format);
  if (fills_new_memory()) {
    const SkipRules not_the_users_fill;
    at::native::fill_resize_deterministic_(resized, old_nbytes);
  }
  return resized;
}

at::Tensor& set_storage_(
    at::Tensor& self,
    c10::Storage storage,
    std::int64_t offset,
    at::IntArrayRef size,
    at::IntArrayRef stride) {
  if (storage.device() == self.device()) { // otherwise torch refuses it
    grow_to_hold(storage, size, stride, self.itemsize(), offset);
  }
  return at::native::set_storage_cpu_(self, std::move(storage), offset, size, stride);
}

at::Tensor& set_empty_(at::Tensor& self) {
  c10::Storage storage(
      {}, 0, allocate(self.device().index(), 0), device_allocator(), /*resizable=*/true);
  return set_storage_(self, std::move(storage), 0, {0}, {});
}

/// The metadata must be on the CPU, but `torch.load(map_location="npu")` moves it too.
at::Tensor nested_view_from_buffer(
    const at::Tensor& buffer,
    const at::Tensor& sizes,
    const at::Tensor& strides,
    const at::Tensor& offsets) {
  return at::native::_nested_view_from_buffer(buffer, sizes.cpu(), strides.cpu(), offsets.cpu());
}

/// torch's composite reads the shape without asking where it is.
at::Tensor reshape_from_tensor(const at::Tensor& self, const at::Tensor& shape) {
  return at::native::_reshape_from_tensor(self, shape.cpu());
}

void record_stream(at::Tensor& self, c10::Stream stream) {
  c10::getDeviceAllocator(kNPU)->recordStream(self.storage().data_ptr(), stream);
}

void record_stream_sparse(at::Tensor& self, c10::Stream stream) {
  self._indices().record_stream(stream);
  self._values().record_stream(stream);
}

void record_stream_compressed(at::Tensor& self, c10::Stream stream) {
  const bool by_rows = self.layout() == at::kSparseCsr || self.layout() == at::kSparseBsr;
  (by_rows ? self.crow_indices() : self.ccol_indices()).record_stream(stream);
  (by_rows ? self.col_indices() : self.row_indices()).record_stream(stream);
  self.values().record_stream(stream);
}

/// Lets `parameter.data = moved` cross between the CPU and an npu, as it may with CUDA. Without it
/// Module.to makes new parameters, which unties shared weights.
bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  const auto plain_kind = [](const at::Tensor& tensor) {
    const bool plain = (tensor.is_cpu() || tensor.is_privateuseone()) && !tensor.is_nested() &&
                       !tensor.is_quantized() && !tensor.key_set().has_any(c10::python_ks);
    return plain ? std::optional(tensor.layout()) : std::nullopt;
  };
  return self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set()) ||
         (plain_kind(self).has_value() && plain_kind(self) == plain_kind(from));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  m.impl("view", TORCH_FN(at::native::view));
  m.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  m.impl("unfold", TORCH_FN(at::native::unfold));
  m.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  m.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
  m.impl("_nested_view_from_buffer", TORCH_FN(nested_view_from_buffer));
  m.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  m.impl("resize_", TORCH_FN(resize_));
  m.impl("set_", TORCH_FN(set_empty_));
  m.impl(
      "set_.source_Storage",
      static_cast<at::Tensor& (*)(at::Tensor&, c10::Storage)>(&at::native::set_));
  m.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage_));
  m.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  m.impl("record_stream", TORCH_FN(record_stream));
  m.impl("_reshape_from_tensor", TORCH_FN(reshape_from_tensor));
  m.impl("_has_compatible_shallow_copy_type", TORCH_FN(has_compatible_shallow_copy_type));
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, m) {
  m.impl("record_stream", TORCH_FN(record_stream));
  m.impl("_reshape_from_tensor", TORCH_FN(reshape_from_tensor));
}

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, m) {
  m.impl("record_stream", TORCH_FN(record_stream_sparse));
  m.impl("_reshape_from_tensor", TORCH_FN(reshape_from_tensor));
}

TORCH_LIBRARY_IMPL(aten, SparseCsrPrivateUse1, m) {
  m.impl("record_stream", TORCH_FN(record_stream_compressed));
  m.impl("_reshape_from_tensor", TORCH_FN(reshape_from_tensor));
}

TORCH_LIBRARY_IMPL(aten, AutogradNestedTensor, m) { // on to the device's own autograd key
  m.impl("_reshape_from_tensor", torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  m.impl("_reshape_from_tensor", TORCH_FN(reshape_from_tensor));
  m.impl("_has_compatible_shallow_copy_type", TORCH_FN(has_compatible_shallow_copy_type));
}

} // namespace
} // namespace torchnpu_sim
