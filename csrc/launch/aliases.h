#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "driver/block.h"
#include "launch/pointer_map.h"

namespace torchnpu_sim {

/// The CPU tensors that stand for device tensors during one kernel, over the same bytes.
/// Tensors that are the same, or share a storage, do so on both sides: kernels check for that.
/// It serves dense, nested, COO and compressed tensors.
class Aliases {
 public:
  /// `device` is where results will live.
  explicit Aliases(int device) : device_(device) {}
  Aliases(const Aliases&) = delete;
  Aliases& operator=(const Aliases&) = delete;
  ~Aliases();

  /// The alias of a device tensor, which must outlive this object. The alias pins the block.
  at::Tensor to_host(const at::Tensor& tensor);
  /// The device tensor for a kernel's result: the operand that it is the alias of, a view of an
  /// operand, or a new tensor, which takes over the result's bytes if nothing else holds them.
  at::Tensor to_device(at::Tensor result);
  /// Gives an operand the shape and storage that the kernel gave its alias, as `out=` may.
  void write_back(const at::Tensor& tensor);
  /// Whether a device tensor is an operand or shares the storage of one.
  bool is_operand_memory(const at::Tensor& tensor) {
    return host_tensors_.find(tensor.unsafeGetTensorImpl()) != nullptr ||
           (tensor.has_storage() &&
            host_storages_.find(tensor.storage().unsafeGetStorageImpl()) != nullptr);
  }

 private:
  struct SharedStorage {
    c10::Storage device;
    c10::Storage host;
    const void* host_data; // where `host` pointed when the two last agreed
  };

  at::Tensor dense_to_host(const at::Tensor& tensor);
  c10::Storage storage_to_host(const c10::Storage& storage);
  void point_at(const c10::Storage& host, const c10::Storage& storage);
  at::Tensor operand_of(const at::Tensor& alias);
  at::Tensor dense_to_device(at::Tensor result);
  c10::Storage storage_to_device(const c10::Storage& host, bool may_take);

  int device_;
  PointerMap<at::Tensor> host_tensors_;         // by device TensorImpl
  PointerMap<c10::TensorImpl*> device_tensors_; // by host TensorImpl
  PointerMap<c10::StorageImpl*> host_storages_; // by device StorageImpl
  PointerMap<SharedStorage> storages_;          // by host StorageImpl
  std::vector<at::Tensor> sparse_members_;      // kept alive, since write_back replaces them
};

/// A dense or nested tensor like `like`, over another storage.
at::Tensor tensor_over(c10::Storage storage, const at::Tensor& like);

/// Where a dense tensor's first element is.
inline driver::Address address_of(const at::Tensor& tensor) {
  return reinterpret_cast<driver::Address>(tensor.storage().data()) +
         tensor.storage_offset() * tensor.itemsize();
}

/// Touches the tensor only if its geometry differs, since a detached one may not be changed.
inline void set_geometry(
    const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides, std::int64_t offset) {
  if (tensor.sizes() != sizes || tensor.strides() != strides || tensor.storage_offset() != offset) {
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  }
}

/// The bytes from a dense tensor's first element to the end of its last. Throws if its storage,
/// which `resize_(0)` may have emptied, does not hold them.
std::size_t checked_extent(const at::TensorBase& tensor);

} // namespace torchnpu_sim
