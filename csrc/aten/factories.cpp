// Tensors with no values yet. Every other factory is torch's, and ends here or in an alias.

#include "aten/factories.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/empty_like_native.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <atomic>

#include "device/allocator.h"
#include "device/device.h"
#include "device/poison.h"
#include "rules/call_rules.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

constexpr c10::DispatchKeySet kDenseKeys(c10::DispatchKey::PrivateUse1);

std::atomic<bool> fill_was_chosen = false;

/// Runs `make` with `device` selected, and gives the new tensor what an unwritten one should hold.
template <class Make>
at::Tensor make_empty(
    std::optional<c10::Device> device, std::optional<bool> pin_memory, Make make) {
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
  const c10::DeviceGuard guard(npu(index_of(device.value_or(c10::Device(kNPU)))));
  at::Tensor tensor = make();
  if (poisons_new_memory() && tensor.storage().nbytes() > 0 &&
      poison_byte(tensor.scalar_type()) != kNanByte) { // which the allocator has written
    const driver::BlockRef block = block_of(tensor.storage().data_ptr());
    poison(block->translate(block->address, block->requested), tensor.scalar_type());
  }
  if (fills_new_memory()) {
    const SkipRules not_the_users_fill;
    at::native::fill_empty_deterministic_(tensor);
  }
  return tensor;
}

at::Tensor empty_memory_format(
    at::IntArrayRef size,
    std::optional<at::ScalarType> dtype,
    std::optional<at::Layout> /*layout*/,
    std::optional<c10::Device> device,
    std::optional<bool> pin_memory,
    std::optional<at::MemoryFormat> format) {
  check_memory_format("aten::empty", format);
  check_new_tensor("aten::empty", c10::dtype_or_default(dtype));
  return make_empty(device, pin_memory, [&] {
    return at::detail::empty_generic(
        size, device_allocator(), kDenseKeys, c10::dtype_or_default(dtype), format);
  });
}

at::Tensor empty_strided(
    at::IntArrayRef size,
    at::IntArrayRef stride,
    std::optional<at::ScalarType> dtype,
    std::optional<at::Layout> /*layout*/,
    std::optional<c10::Device> device,
    std::optional<bool> pin_memory) {
  check_new_tensor("aten::empty_strided", c10::dtype_or_default(dtype));
  return make_empty(device, pin_memory, [&] {
    return at::detail::empty_strided_generic(
        size, stride, device_allocator(), kDenseKeys, c10::dtype_or_default(dtype));
  });
}

at::Tensor empty_like(
    const at::Tensor& self,
    std::optional<at::ScalarType> dtype,
    std::optional<at::Layout> layout,
    std::optional<c10::Device> device,
    std::optional<bool> pin_memory,
    std::optional<at::MemoryFormat> format) {
  if (device.value_or(self.device()).type() == kNPU) {
    if (format.has_value() && format != at::MemoryFormat::Preserve && follows_a_real_chip()) {
      format = at::MemoryFormat::Contiguous;
    }
    check_new_tensor("aten::empty_like", dtype.value_or(self.scalar_type()));
  }
  const SkipRules torch_may_choose_channels_last;
  return at::native::empty_like(self, dtype, layout, device, pin_memory, format);
}

/// Autograd's stand-in for zeros, which has a size but no memory.
at::Tensor efficient_zeros(
    at::IntArrayRef size,
    std::optional<at::ScalarType> dtype,
    std::optional<at::Layout> /*layout*/,
    std::optional<c10::Device> device,
    std::optional<bool> /*pin_memory*/) {
  at::native::ZeroTensorAllocator allocator(npu(index_of(device.value_or(c10::Device(kNPU)))));
  at::Tensor zeros = at::detail::empty_generic(
      size,
      &allocator,
      kDenseKeys.add(c10::DispatchKey::ZeroTensor),
      c10::dtype_or_default(dtype),
      std::nullopt);
  zeros.storage().unsafeGetStorageImpl()->set_allocator(device_allocator());
  return zeros;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("empty.memory_format", TORCH_FN(empty_memory_format));
  m.impl("empty_strided", TORCH_FN(empty_strided));
  m.impl("empty_like", TORCH_FN(empty_like));
  m.impl("_efficientzerotensor", TORCH_FN(efficient_zeros));
}

} // namespace

bool fills_new_memory() {
  const at::Context& context = at::globalContext();
  return context.deterministicAlgorithms() && context.deterministicFillUninitializedMemory() &&
         (fill_was_chosen || !follows_a_real_chip());
}

void note_fill_was_chosen() {
  fill_was_chosen = true;
}

} // namespace torchnpu_sim
