#include "launch/undo.h"

#include <algorithm>

#include "device/allocator.h"
#include "device/generator.h"
#include "launch/aliases.h"

namespace torchnpu_sim {
namespace {

constexpr std::size_t kAlwaysSaved = std::size_t{64} << 10;
constexpr std::size_t kMostSaved = std::size_t{256} << 20;

/// Fake tensors, subclasses and the wrappers of torch.func reach composites, and have no memory.
bool has_plain_operands(const Call& call) {
  using c10::DispatchKey;
  return !call.operand_keys.has_any(
      c10::python_ks | c10::functorch_transforms_ks |
      c10::DispatchKeySet({DispatchKey::Functionalize, DispatchKey::NestedTensor}));
}

std::size_t bytes_in(const at::Tensor& tensor) {
  if (tensor.layout() == at::kStrided) {
    return std::max(tensor.nbytes(), tensor._is_zerotensor() ? 0 : checked_extent(tensor));
  }
  std::size_t total = 0;
  for (const at::Tensor& member : sparse_members(tensor)) {
    total += bytes_in(member);
  }
  return total;
}

/// Whether the device lacks room for results several times the size of the operands.
bool is_nearly_full(const Call& call) {
  constexpr double kGrowth = 8;
  constexpr double kAmple = 0x1p50;
  double room = 64 << 20;
  for (const c10::IValue& value : call.arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      room += tensor.is_privateuseone() ? kGrowth * static_cast<double>(bytes_in(tensor)) : 0;
    });
  }
  const auto [device, stream] = call.stream();
  return !driver::Driver::get().allocator(device).fits(std::min(room, kAmple), stream);
}

bool saves_operands(const Call& call) {
  if (!call.plan.may_allocate_after_writing) {
    return false;
  }
  std::size_t written = 0;
  bool has_sparse = false;
  call.for_each_written([&](const at::Tensor& tensor) {
    written += tensor.is_privateuseone() ? std::min(bytes_in(tensor), kMostSaved + 1) : 0;
    has_sparse |= tensor.layout() != at::kStrided; // half changed, it is not even valid
  });
  return has_sparse || written <= kAlwaysSaved || (written <= kMostSaved && is_nearly_full(call));
}

at::Generator generator_of(const Call& call) {
  for (const c10::IValue& value : call.arguments) {
    if (value.isGenerator() && value.toGenerator().defined()) {
      return value.toGenerator();
    }
  }
  return default_generator(static_cast<c10::DeviceIndex>(call.stream().device));
}

} // namespace

bool Undo::has_something_to_save(const Call& call) {
  return has_plain_operands(call) && (call.plan.draws_random_numbers || saves_operands(call));
}

Undo::Undo(const Call& call) {
  if (call.plan.draws_random_numbers) {
    if (at::Generator generator = generator_of(call); generator.device().type() == kNPU) {
      const std::scoped_lock lock(generator.mutex()); // which lives on in `generator_`
      generator_offset_ = generator.get_offset();
      generator_ = std::move(generator);
    }
  }
  if (saves_operands(call)) {
    call.for_each_written([&](const at::Tensor& tensor) { save(tensor); });
  }
}

void Undo::save(const at::Tensor& tensor) {
  if (!tensor.is_privateuseone() || tensor._is_zerotensor()) {
    return;
  }
  if (tensor.layout() != at::kStrided) {
    const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    sparse_.push_back(
        {tensor, impl.shallow_copy_and_detach(0, /*allow_tensor_metadata_change=*/true)});
    for (const at::Tensor& member : sparse_members(tensor)) {
      save(member);
    }
    return;
  }
  const c10::Storage& storage = tensor.storage();
  driver::BlockRef block = storage.data() != nullptr && storage.nbytes() > 0
                               ? block_of(storage.data_ptr())
                               : driver::BlockRef();
  const std::size_t extent = checked_extent(tensor);
  const std::span<std::byte> place =
      extent > 0 ? block->translate(address_of(tensor), extent) : std::span<std::byte>();
  dense_.push_back({
      .tensor = tensor,
      .storage = storage,
      .storage_bytes = storage.nbytes(),
      .data = storage.data(),
      .block = std::move(block),
      .sizes = at::DimVector(tensor.sizes()),
      .strides = at::DimVector(tensor.strides()),
      .offset = tensor.storage_offset(),
      .place = place,
      .values = {place.begin(), place.end()},
  });
}

void Undo::restore() const {
  for (const Dense& saved : dense_) {
    c10::TensorImpl& impl = *saved.tensor.unsafeGetTensorImpl();
    if (saved.storage.data() != saved.data) {
      saved.storage.set_data_ptr_noswap(
          saved.block ? pointer_to(saved.block) : c10::DataPtr(nullptr, saved.storage.device()));
      saved.storage.set_nbytes(saved.storage_bytes);
    }
    if (!impl.storage().is_alias_of(saved.storage)) {
      impl.set_storage_keep_dtype(saved.storage);
    }
    set_geometry(saved.tensor, saved.sizes, saved.strides, saved.offset);
    std::ranges::copy(saved.values, saved.place.begin());
  }
  for (const auto& [tensor, copy] : sparse_) {
    c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    impl.shallow_copy_from(copy);
  }
  if (at::Generator generator = generator_; generator.defined()) {
    const std::scoped_lock lock(generator.mutex());
    generator.set_offset(generator_offset_);
  }
}

} // namespace torchnpu_sim
