// Conversions between c10's devices and streams and the driver's.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>
#include <c10/util/Exception.h>

#include "driver/driver.h"

namespace torchnpu_sim {

inline constexpr c10::DeviceType kNPU = c10::DeviceType::PrivateUse1;

inline c10::Device npu(int index) {
  return {kNPU, static_cast<c10::DeviceIndex>(index)};
}

/// The checked index of an npu device. One without an index means the current device.
inline int index_of(c10::Device device) {
  TORCH_CHECK_VALUE(device.type() == kNPU, "Expected an npu device, but got: ", device);
  const int index = device.has_index() ? device.index() : driver::selection.device;
  driver::Driver::get().check_device(index);
  return index;
}

inline c10::Stream to_c10(driver::Stream stream) {
  return c10::Stream(c10::Stream::UNSAFE, npu(stream.device), stream.id);
}

inline driver::Stream from_c10(const c10::Stream& stream) {
  TORCH_CHECK_VALUE(
      stream.id() >= 0 && stream.id() < driver::kStreamsPerDevice,
      "There is no npu stream with id ",
      stream.id());
  return {index_of(stream.device()), static_cast<int>(stream.id())};
}

} // namespace torchnpu_sim
