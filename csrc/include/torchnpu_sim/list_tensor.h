// How a kernel receives a list of tensors as a ListTensor; see docs/operators/list_tensor.md.
//
//   torchnpu_sim::Launch launch("aclnnForeachTwice", tensors[0].device());
//   torchnpu_sim::DeviceMemory memory(launch);
//   const at::Tensor words = torchnpu_sim::pack_list_tensor(launch, tensors);
//   const AscendC::ListTensorDesc list(words.data_ptr());
#pragma once

#include <torchnpu_sim/launch.h>
#include <torchnpu_sim/list_tensor_desc.h>

namespace torchnpu_sim {

/// What the upper half of each descriptor's first word holds.
enum class ListStyle : std::uint8_t {
  Index,       // the tensor's index
  Count,       // the number of tensors in the first, and 0 in the others
  Aclnn,       // 1
  PointerOnly, // the number of tensors, in a single descriptor with no shape
};

/// The words that describe `tensors`, as an int64 tensor. The tensors must be at least one,
/// contiguous, and on the launch's device. The words do not keep them alive.
C10_EXPORT at::Tensor pack_list_tensor(
    Launch& launch, at::TensorList tensors, ListStyle style = ListStyle::Index);

/// While one lives, this thread's `__gm__` pointers are device addresses, reached through `launch`.
class DeviceMemory final : public GlobalMemory {
 public:
  explicit DeviceMemory(Launch& launch) : launch_(launch) {}

  std::span<const std::byte> read(std::uint64_t address, std::size_t nbytes) override {
    return launch_.read(address, nbytes);
  }
  std::span<std::byte> write(std::uint64_t address, std::size_t nbytes) override {
    return launch_.write(address, nbytes);
  }

 private:
  Launch& launch_;
};

} // namespace torchnpu_sim
