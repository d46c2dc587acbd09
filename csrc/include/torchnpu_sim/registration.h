// What generated registration files use. Kernels include <torchnpu_sim/launch.h> instead.
#pragma once

#include <c10/macros/Export.h>
#include <torch/library.h>

#include <cstdint>

namespace torchnpu_sim {

/// The yaml's `device_check` key: whether operands on different devices are refused.
enum class DeviceCheck : std::uint8_t { ExactSame, NoCheck };

namespace detail {
C10_EXPORT torch::CppFunction launched(c10::KernelFunction kernel, DeviceCheck check);
} // namespace detail

/// Puts `TORCH_FN(kernel)` behind the device guard, the same-device check and the chip's rules.
template <class Kernel>
torch::CppFunction launched(Kernel kernel, DeviceCheck check = DeviceCheck::ExactSame) {
  return detail::launched(c10::KernelFunction::makeFromUnboxedFunction(kernel), check);
}

} // namespace torchnpu_sim
