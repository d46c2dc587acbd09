#include "launch/kept_tensors.h"

#include <c10/core/InferenceMode.h>

#include "device/allocator.h"
#include "device/counted_errors.h"
#include "device/storage_format.h"
#include "launch/aliases.h"

namespace torchnpu_sim {
namespace {

c10::Storage weak_storage(const c10::Storage& storage) {
  c10::Storage weak(
      {},
      storage.nbytes(),
      c10::DataPtr(const_cast<void*>(storage.data()), storage.device()),
      device_allocator(),
      /*resizable=*/false);
  if (const std::optional<Format> format = format_of(storage)) {
    set_format(weak, *format, formatted_rank(storage));
  }
  return weak;
}

std::string described(const at::Tensor& tensor, std::string_view role) {
  return tensor.is_nested() ? std::string(role)
                            : c10::str(role, " (", tensor.scalar_type(), tensor.sizes(), ")");
}

} // namespace

at::Tensor weak_alias(const at::Tensor& tensor) {
  TORCH_CHECK_VALUE(
      tensor.is_privateuseone() && tensor.layout() == at::kStrided &&
          !tensor.unsafeGetTensorImpl()->is_python_dispatch(),
      "Only a plain dense npu tensor has a weak alias.");
  return tensor_over(weak_storage(tensor.storage()), tensor);
}

at::Tensor KeptTensors::keep(const at::Tensor& tensor, std::string_view role, bool written) {
  if (const at::Tensor* known = tensors_.find(tensor.unsafeGetTensorImpl())) {
    return *known;
  }
  if (tensor.layout() != at::kStrided) {
    refuse_to_defer(task_.name, "a sparse tensor");
  }
  if (!tensor.is_nested() && !tensor._is_zerotensor()) {
    checked_extent(tensor);
  }
  const c10::Storage& storage = tensor.storage();
  const c10::Storage* weak = storages_.find(storage.unsafeGetStorageImpl());
  if (weak == nullptr) {
    weak = &storages_.insert(storage.unsafeGetStorageImpl(), weak_storage(storage));
    if (storage.data() != nullptr && storage.nbytes() > 0) {
      task_.operands.push_back({block_of(storage.data_ptr()), described(tensor, role), written});
    }
  }
  const c10::InferenceMode usable_in_any_mode(false);
  return tensors_.insert(tensor.unsafeGetTensorImpl(), tensor_over(*weak, tensor));
}

void KeptTensors::keep(driver::Address address) {
  if (driver::BlockRef block = driver::Driver::get().find_block(address)) {
    task_.operands.push_back({std::move(block), "behind a pointer", /*written=*/false});
  }
}

void refuse_to_defer(std::string_view op, const std::string& limit) {
  const std::string detail = "a graph or a suspended stream cannot take " + limit;
  count_simulator_limit(op, detail);
  TORCH_CHECK_NOT_IMPLEMENTED(false, op, ": in the simulator, ", detail, ".");
}

} // namespace torchnpu_sim
