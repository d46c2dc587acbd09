#include "launch/aliases.h"

#include <ATen/EmptyTensor.h>
#include <ATen/NestedTensorImpl.h>
#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <c10/core/InferenceMode.h>

#include <cstring>

#include "device/allocator.h"
#include "device/counted_errors.h"
#include "device/device.h"
#include "launch/host_allocator.h"

namespace torchnpu_sim {
namespace {

void check_not_quantized(const at::Tensor& tensor) {
  if (tensor.is_quantized()) {
    count_simulator_limit("quantized tensor", "the simulated npu has none");
    C10_THROW_ERROR(NotImplementedError, "npu has no quantized tensors.");
  }
}

using c10::DispatchKey;
using c10::DispatchKeySet;

constexpr DispatchKeySet kLazyKeys(
    {DispatchKey::Conjugate, DispatchKey::Negative, DispatchKey::ZeroTensor});

/// The keys of a tensor of `like`'s kind on `device`, before its constructor adds autograd's.
DispatchKeySet keys_on(c10::Device device, const at::Tensor& like) {
  DispatchKeySet keys(device.is_cpu() ? DispatchKey::CPU : DispatchKey::PrivateUse1);
  if (like.is_nested()) {
    keys = keys.remove(DispatchKey::Dense) |
           DispatchKeySet({DispatchKey::NestedTensor, DispatchKey::AutogradNestedTensor});
  } else if (like.layout() != at::kStrided) {
    keys = keys.remove(DispatchKey::Dense)
               .add(like.is_sparse() ? DispatchKey::Sparse : DispatchKey::SparseCsr);
  }
  return keys | (like.key_set() & kLazyKeys);
}

void copy_geometry(const at::Tensor& from, const at::Tensor& to) {
  set_geometry(to, from.sizes(), from.strides(), from.storage_offset());
}

at::Tensor dense_over(c10::Storage storage, const at::Tensor& like) {
  const DispatchKeySet keys = keys_on(storage.device(), like);
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys, like.dtype());
  copy_geometry(like, tensor);
  return tensor;
}

/// The sizes, strides and offsets of a nested tensor are CPU tensors on every device.
at::Tensor nested_over(c10::Storage storage, const at::Tensor& like) {
  const auto* nested = at::native::get_nested_tensor_impl(like);
  const DispatchKeySet keys = keys_on(storage.device(), like);
  return at::detail::make_tensor<at::native::NestedTensorImpl>(
      std::move(storage),
      keys,
      like.dtype(),
      nested->get_nested_sizes(),
      nested->get_nested_strides(),
      nested->get_storage_offsets());
}

/// Gives the sparse tensor `to` the shape of `from`, and `convert` of each of its members.
template <class Convert>
void assign_sparse(const at::Tensor& from, const at::Tensor& to, Convert convert) {
  if (from.is_sparse()) {
    const auto* source = static_cast<at::SparseTensorImpl*>(from.unsafeGetTensorImpl());
    auto* target = static_cast<at::SparseTensorImpl*>(to.unsafeGetTensorImpl());
    const at::Tensor indices = convert(source->indices());
    const at::Tensor values = convert(source->values());
    target->raw_resize_(source->sparse_dim(), source->dense_dim(), from.sizes());
    target->set_indices_and_values_unsafe(indices, values);
    target->set_coalesced(source->coalesced());
  } else {
    const auto* source = static_cast<at::SparseCsrTensorImpl*>(from.unsafeGetTensorImpl());
    static_cast<at::SparseCsrTensorImpl*>(to.unsafeGetTensorImpl())
        ->set_member_tensors(
            convert(source->compressed_indices()),
            convert(source->plain_indices()),
            convert(source->values()),
            from.sizes());
  }
}

template <class Convert>
at::Tensor sparse_on(c10::Device device, const at::Tensor& like, Convert convert) {
  const DispatchKeySet keys = keys_on(device, like);
  at::Tensor tensor = like.is_sparse()
                          ? at::detail::make_tensor<at::SparseTensorImpl>(keys, like.dtype())
                          : at::detail::make_tensor<at::SparseCsrTensorImpl>(
                                keys, device, like.layout(), like.dtype());
  assign_sparse(like, tensor, convert);
  return tensor;
}

bool is_dense(const at::Tensor& tensor) {
  return tensor.key_set().has(DispatchKey::Dense);
}

// A new alias costs three heap allocations, a tenth of a small operator. So each thread keeps a few
// used ones, emptied, provided that the kernel has neither kept nor marked them.
thread_local c10::SmallVector<at::Tensor, 8> spare_aliases;

at::Tensor take_spare_alias() {
  if (spare_aliases.empty()) {
    return {};
  }
  at::Tensor spare = spare_aliases.pop_back_val();
  return spare.is_inference() == c10::InferenceMode::is_enabled() ? std::move(spare) : at::Tensor();
}

void keep_spare_alias(at::Tensor alias) {
  const c10::TensorImpl& impl = *alias.unsafeGetTensorImpl();
  if (alias.use_count() == 1 && is_dense(alias) && !impl.key_set().has_any(kLazyKeys) &&
      impl.autograd_meta() == nullptr && impl.storage().unique() &&
      impl.storage().allocator() == host_allocator() &&
      spare_aliases.size() < spare_aliases.capacity()) {
    impl.storage().set_data_ptr_noswap({nullptr, c10::kCPU});
    spare_aliases.push_back(std::move(alias));
  }
}

/// The bytes of a host storage: taken from it if allowed, else copied.
c10::DataPtr move_to_device(const c10::Storage& host, int device, bool may_take) {
  c10::DataPtr& data = host.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks();
  if (may_take && host.nbytes() > 0 && is_kernel_allocation(data)) {
    const c10::DeleterFnPtr deleter = data.get_deleter();
    return allocate(device, host.nbytes(), {data.release_context(), deleter});
  }
  c10::DataPtr result = allocate(device, host.nbytes());
  if (result && data) {
    std::memcpy(block_of(result)->bytes.data(), data.get(), host.nbytes());
  }
  return result;
}

} // namespace

at::Tensor tensor_over(c10::Storage storage, const at::Tensor& like) {
  return like.is_nested() ? nested_over(std::move(storage), like)
                          : dense_over(std::move(storage), like);
}

std::size_t checked_extent(const at::TensorBase& tensor) {
  if (tensor.numel() == 0) {
    return 0;
  }
  const std::size_t extent =
      tensor.is_contiguous()
          ? tensor.numel() * tensor.itemsize()
          : at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
  const std::size_t needed = tensor.storage_offset() * tensor.itemsize() + extent;
  TORCH_CHECK(
      needed <= tensor.storage().nbytes(),
      "A tensor of shape ",
      tensor.sizes(),
      " needs ",
      needed,
      " bytes of storage, but its storage has only ",
      tensor.storage().nbytes());
  return extent;
}

Aliases::~Aliases() {
  for (auto& entry : storages_) {
    entry.second.host = {};
  }
  for (auto& entry : host_tensors_) {
    keep_spare_alias(std::move(entry.second));
  }
}

at::Tensor Aliases::to_host(const at::Tensor& tensor) {
  if (const at::Tensor* known = host_tensors_.find(tensor.unsafeGetTensorImpl())) {
    return *known;
  }
  at::Tensor alias;
  if (is_dense(tensor)) {
    alias = dense_to_host(tensor);
  } else if (tensor.is_nested()) {
    alias = nested_over(storage_to_host(tensor.storage()), tensor);
  } else {
    check_not_quantized(tensor);
    alias = sparse_on(c10::kCPU, tensor, [&](const at::Tensor& part) {
      return to_host(sparse_members_.emplace_back(part));
    });
    // Some sparse kernels keep what the gradient needs only if it is asked for.
    if (tensor.requires_grad() && !alias.is_inference()) {
      alias.set_requires_grad(true);
    }
  }
  device_tensors_.insert(alias.unsafeGetTensorImpl(), tensor.unsafeGetTensorImpl());
  return host_tensors_.insert(tensor.unsafeGetTensorImpl(), std::move(alias));
}

at::Tensor Aliases::dense_to_host(const at::Tensor& tensor) {
  if (!tensor._is_zerotensor()) {
    checked_extent(tensor);
  }
  const c10::Storage& storage = tensor.storage();
  if (!tensor.key_set().has_any(kLazyKeys) &&
      host_storages_.find(storage.unsafeGetStorageImpl()) == nullptr) {
    if (at::Tensor alias = take_spare_alias(); alias.defined()) {
      point_at(alias.storage(), storage);
      if (alias.dtype() != tensor.dtype()) {
        alias.unsafeGetTensorImpl()->set_storage_and_dtype(alias.storage(), tensor.dtype());
      }
      copy_geometry(tensor, alias);
      return alias;
    }
  }
  return dense_over(storage_to_host(storage), tensor);
}

c10::Storage Aliases::storage_to_host(const c10::Storage& storage) {
  if (c10::StorageImpl** known = host_storages_.find(storage.unsafeGetStorageImpl())) {
    return c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(*known);
  }
  c10::Storage host({}, 0, c10::DataPtr(nullptr, c10::kCPU), host_allocator());
  point_at(host, storage);
  return host;
}

void Aliases::point_at(const c10::Storage& host, const c10::Storage& storage) {
  if (storage.data() != nullptr && storage.nbytes() > 0) {
    driver::BlockRef block = block_of(storage.data_ptr());
    const auto address = reinterpret_cast<driver::Address>(storage.data());
    std::byte* bytes = block->translate(address, storage.nbytes()).data();
    const auto unpin = [](void* pin) {
      driver::BlockRef::reclaim(static_cast<driver::Block*>(pin));
    };
    host.set_data_ptr_noswap({bytes, block.release(), unpin, c10::kCPU});
  }
  host.set_nbytes(storage.nbytes());
  host.unsafeGetStorageImpl()->set_resizable(storage.resizable());
  host_storages_.insert(storage.unsafeGetStorageImpl(), host.unsafeGetStorageImpl());
  storages_.insert(host.unsafeGetStorageImpl(), {storage, host, host.data()});
}

/// Undefined unless `alias` is the alias of an operand.
at::Tensor Aliases::operand_of(const at::Tensor& alias) {
  c10::TensorImpl** operand = device_tensors_.find(alias.unsafeGetTensorImpl());
  return operand != nullptr
             ? at::Tensor(
                   c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(
                       *operand))
             : at::Tensor();
}

at::Tensor Aliases::to_device(at::Tensor result) {
  if (!result.defined() || !result.is_cpu()) {
    return result;
  }
  if (at::Tensor operand = operand_of(result); operand.defined()) {
    return operand;
  }
  if (is_dense(result)) {
    return dense_to_device(std::move(result));
  }
  if (result.is_nested()) {
    return nested_over(storage_to_device(result.storage(), result.use_count() == 1), result);
  }
  check_not_quantized(result);
  TORCH_CHECK_NOT_IMPLEMENTED(!result.is_mkldnn(), "npu has no mkldnn tensors.");
  return sparse_on(npu(device_), result, [&](const at::Tensor& part) { return to_device(part); });
}

at::Tensor Aliases::dense_to_device(at::Tensor result) {
  c10::TensorImpl* impl = result.unsafeGetTensorImpl();
  const bool sole_owner = result.use_count() == 1 && impl->autograd_meta() == nullptr;
  if (!sole_owner || !result.storage().unique() || result._is_zerotensor()) {
    return dense_over(storage_to_device(result.storage(), sole_owner), result);
  }
  // The usual case: nothing else knows this tensor, so it changes device where it stands.
  c10::Storage storage = result.storage();
  storage.set_data_ptr_noswap(move_to_device(storage, device_, /*may_take=*/true));
  storage.unsafeGetStorageImpl()->set_allocator(device_allocator());
  storage.unsafeGetStorageImpl()->set_resizable(true);
  impl->set_storage_keep_dtype(std::move(storage));
  impl->_change_backend_component_keys(npu(device_));
  return result;
}

c10::Storage Aliases::storage_to_device(const c10::Storage& host, bool may_take) {
  if (SharedStorage* shared = storages_.find(host.unsafeGetStorageImpl())) {
    if (host.data() != shared->host_data) { // the kernel resized it
      const int device = shared->device.device().index();
      shared->device.set_data_ptr_noswap(move_to_device(host, device, /*may_take=*/true));
      shared->device.set_nbytes(host.nbytes());
      shared->host_data = host.data();
    }
    return shared->device;
  }
  c10::DataPtr data = move_to_device(host, device_, may_take && host.unique());
  c10::Storage storage({}, host.nbytes(), std::move(data), device_allocator(), /*resizable=*/true);
  return storages_.insert(host.unsafeGetStorageImpl(), {std::move(storage), host, host.data()})
      .device;
}

void Aliases::write_back(const at::Tensor& tensor) {
  const at::Tensor alias = *host_tensors_.find(tensor.unsafeGetTensorImpl());
  if (tensor.is_nested()) {
    return; // its shape cannot change
  }
  if (!is_dense(tensor)) {
    assign_sparse(alias, tensor, [&](const at::Tensor& part) {
      if (const at::Tensor member = operand_of(part); member.defined()) {
        write_back(member);
      }
      return to_device(part);
    });
    return;
  }
  c10::Storage storage = storage_to_device(alias.storage(), /*may_take=*/true);
  if (!storage.is_alias_of(tensor.storage())) {
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  }
  copy_geometry(alias, tensor);
  tensor._set_conj(alias.is_conj());
  tensor._set_neg(alias.is_neg());
}

} // namespace torchnpu_sim
