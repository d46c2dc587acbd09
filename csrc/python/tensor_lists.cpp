// What assemble and ListTensorDesc need beside their operators.

#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <torch/csrc/autograd/python_variable.h>

#include "device/allocator.h"
#include "device/device.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

/// The npu tensor in `object`, unless autograd, a subclass or a transform has a say in its use.
const at::Tensor* plain_tensor(PyObject* object) {
  if (!THPVariable_CheckExact(object)) {
    return nullptr;
  }
  constexpr c10::DispatchKeySet kOrdinary =
      c10::DispatchKeySet({c10::DispatchKey::PrivateUse1, c10::DispatchKey::AutogradPrivateUse1}) |
      c10::DispatchKeySet(
          {c10::DispatchKey::ADInplaceOrView, c10::DispatchKey::AutocastPrivateUse1});
  const at::Tensor& tensor = THPVariable_Unpack(object);
  const bool plain = (tensor.key_set() | kOrdinary) == kOrdinary &&
                     !(tensor.requires_grad() && c10::GradMode::is_enabled()) &&
                     !tensor._fw_grad(/*level=*/0).defined();
  return plain ? &tensor : nullptr;
}

/// The elements of a list or tuple.
std::optional<std::span<PyObject*>> elements_of(PyObject* object) {
  if (!PyList_Check(object) && !PyTuple_Check(object)) {
    return std::nullopt;
  }
  return std::span(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object));
}

bool append_offsets(PyObject* object, std::size_t rank, std::vector<std::int64_t>& offsets) {
  const auto elements = elements_of(object);
  if (!elements.has_value() || elements->size() != rank) {
    return false;
  }
  for (PyObject* element : *elements) {
    int overflow = 0;
    offsets.push_back(
        PyLong_Check(element) ? PyLong_AsLongLongAndOverflow(element, &overflow) : -1);
    if (offsets.back() < 0) {
      return false;
    }
  }
  return true;
}

/// Calls npu::assemble_ straight from a list of (tensor, offsets), because for small tiles the way
/// through torch.ops and the Python kernels costs more than the copy. Returns false, having done
/// nothing, for anything but a well-formed eager call without gradients. Torch function modes do
/// not see it.
bool try_assemble(py::handle items, py::handle out, bool parallel) {
  const at::Tensor* target = plain_tensor(out.ptr());
  const auto pairs = elements_of(items.ptr());
  if (target == nullptr || !pairs.has_value() || c10::impl::dispatch_mode_enabled()) {
    return false;
  }
  std::vector<at::Tensor> inputs;
  std::vector<std::int64_t> offsets;
  inputs.reserve(pairs->size());
  offsets.reserve(pairs->size() * target->dim());
  for (PyObject* item : *pairs) {
    const auto pair = elements_of(item);
    if (!pair.has_value() || pair->size() != 2) {
      return false;
    }
    const at::Tensor* input = plain_tensor(pair->front());
    if (input == nullptr || !append_offsets(pair->back(), target->dim(), offsets)) {
      return false;
    }
    inputs.push_back(*input);
  }

  static const auto op =
      c10::Dispatcher::singleton()
          .findSchemaOrThrow("npu::assemble_", "")
          .typed<at::Tensor&(at::Tensor&, at::TensorList, c10::SymIntArrayRef, bool)>();
  at::Tensor self = *target;
  const py::gil_scoped_release unlocked;
  const at::AutoDispatchBelowADInplaceOrView below_python_kernels;
  op.call(self, inputs, c10::fromIntArrayRefKnownNonNegative(offsets), parallel);
  if (!self.is_inference()) {
    self.unsafeGetTensorImpl()->bump_version();
  }
  return true;
}

/// A contiguous tensor over the memory at a device address. It keeps the allocation alive.
at::Tensor tensor_at(
    std::uint64_t address,
    const std::vector<std::int64_t>& sizes,
    at::ScalarType dtype,
    c10::Device device) {
  TORCH_CHECK(!c10::isQIntType(dtype), "A quantized dtype cannot view memory: ", dtype);
  const std::size_t item_size = c10::elementSize(dtype);
  const std::size_t nbytes = at::detail::computeStorageNbytesContiguous(sizes, item_size);
  driver::BlockRef block = block_at(address);
  const c10::Device owner = npu(block->segment->stream.device);
  void* const pointer = reinterpret_cast<void*>(address);
  TORCH_CHECK(owner == device, "The address ", pointer, " is on ", owner, ", not on ", device, ".");
  TORCH_CHECK(
      address % item_size == 0, "The address ", pointer, " is not aligned for ", dtype, ".");
  const std::size_t room = block->requested - (address - block->address);
  TORCH_CHECK(
      nbytes <= room,
      "The shape ",
      at::IntArrayRef(sizes),
      " of ",
      dtype,
      " runs past its allocation: it needs ",
      nbytes,
      " bytes, and ",
      room,
      " are left.");
  return at::for_blob(pointer, sizes)
      .deleter([block = std::move(block)](void*) {})
      .options(at::TensorOptions(dtype).device(device))
      .target_device(device)
      .make_tensor();
}

} // namespace

void bind_tensor_lists(py::module_& module) {
  module.def("try_assemble", &try_assemble);
  module.def("tensor_at", &tensor_at);
}

} // namespace torchnpu_sim::python
