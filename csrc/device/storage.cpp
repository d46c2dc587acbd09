#include "device/storage.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/copy_ops.h>

#include <algorithm>

#include "device/allocator.h"
#include "device/device.h"

namespace torchnpu_sim {
namespace {

constexpr c10::DispatchKeySet kNpuKernels(c10::DispatchKey::PrivateUse1);

at::Tensor first_bytes(c10::Storage storage, std::size_t nbytes) {
  auto bytes = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), kNpuKernels, caffe2::TypeMeta::Make<std::uint8_t>());
  bytes.unsafeGetTensorImpl()->set_sizes_contiguous({static_cast<std::int64_t>(nbytes)});
  return bytes;
}

} // namespace

void resize_storage(const c10::Storage& storage, std::size_t nbytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::Storage fresh(
      {}, nbytes, allocate(index_of(storage.device()), nbytes), device_allocator());
  if (const std::size_t kept = std::min(nbytes, storage.nbytes()); kept > 0) {
    at::Tensor target = first_bytes(fresh, kept);
    at::_ops::copy_::redispatch(
        kNpuKernels, target, first_bytes(storage, kept), /*non_blocking=*/false);
  }
  storage.set_data_ptr_noswap(fresh.set_data_ptr({nullptr, storage.device()}));
  storage.set_nbytes(nbytes);
}

} // namespace torchnpu_sim
