// Devices, streams and events as c10 sees them. torch.Stream and torch.Event come through here.

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <chrono>
#include <utility>

#include "device/device.h"
#include "device/marker.h"
#include "device/synchronize.h"

namespace torchnpu_sim {
namespace {

using driver::Driver;
using driver::selection;

/// The handle of an event holds its last record.
MarkerPtr& marker_in(void* handle) {
  return *static_cast<MarkerPtr*>(handle);
}

constexpr std::string_view kExplicitWait = "the program asks the host to wait";

// Selecting a device does not start the driver: autograd selects each one on a thread of its own,
// also in programs that never use them.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kNPU; }

  c10::DeviceIndex deviceCount() const noexcept override {
    try {
      return static_cast<c10::DeviceIndex>(Driver::current_settings().device_count);
    } catch (const std::exception&) {
      return 0; // the first use of a device says what is wrong
    }
  }

  c10::Device getDevice() const override { return npu(selection.device); }

  void setDevice(c10::Device device) const override {
    if (device.has_index() && device.index() != selection.device) {
      if (device.index() >= deviceCount()) {
        Driver::get().check_device(device.index());
      }
      uncheckedSetDevice(device);
    }
  }

  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index() && device.index() < driver::kMaxDevices) {
      selection.device = static_cast<unsigned char>(device.index());
    }
  }

  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }

  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    index_of(device);
    c10::DeviceCapability capability;
    auto& types = capability.capability_data.supported_scalar_types;
    types.has_BFloat16 = Driver::get().settings().chip->family->bfloat16 ? 1 : 0;
    types.has_QInt8 = types.has_QUInt8 = types.has_QInt32 = 0;
    types.has_QUInt4x2 = types.has_QUInt2x4 = 0;
    return capability;
  }

  c10::Stream getStream(c10::Device device) const override {
    return to_c10(selection.stream(index_of(device)));
  }

  c10::Stream getDefaultStream(c10::Device device) const override {
    return to_c10({index_of(device), driver::kDefaultStream});
  }

  c10::Stream getStreamFromGlobalPool(c10::Device device, bool urgent) const override {
    return to_c10(Driver::get().pooled_stream(index_of(device), urgent));
  }

  c10::Stream getNewStream(c10::Device device, int priority) const override {
    return getStreamFromGlobalPool(device, priority < 0);
  }

  c10::Stream exchangeStream(c10::Stream stream) const override {
    const auto [device, id] = from_c10(stream);
    return to_c10({device, std::exchange(selection.streams[device], id)});
  }

  bool queryStream(const c10::Stream& stream) const override {
    return query_stream(from_c10(stream));
  }

  bool isStreamCapturing(const c10::Stream& stream) const override {
    return is_capturing(from_c10(stream));
  }

  void synchronizeStream(const c10::Stream& stream) const override {
    wait_for_stream(from_c10(stream));
    report_synchronization("Stream.synchronize", kExplicitWait);
  }

  void synchronizeDevice(c10::DeviceIndex device) const override {
    wait_for_device(index_of(npu(device)));
    report_synchronization("synchronize", kExplicitWait);
  }

  void recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const override {
    c10::getDeviceAllocator(kNPU)->recordStream(data, stream);
  }

  void record(
      void** handle,
      const c10::Stream& stream,
      c10::DeviceIndex device,
      c10::EventFlag /*flag*/) const override {
    TORCH_CHECK(
        device == -1 || device == stream.device_index(),
        "An event of ",
        npu(device),
        " cannot be recorded on a stream of ",
        stream.device());
    MarkerPtr marker = mark(from_c10(stream));
    if (*handle == nullptr) {
      *handle = new MarkerPtr;
    }
    marker_in(*handle) = std::move(marker);
  }

  void destroyEvent(void* handle, c10::DeviceIndex /*device*/) const noexcept override {
    delete static_cast<MarkerPtr*>(handle);
  }

  void block(void* handle, const c10::Stream& stream) const override {
    if (handle != nullptr) {
      stream_wait(from_c10(stream), MarkerPtr(marker_in(handle)));
    }
  }

  bool queryEvent(void* handle) const override {
    return handle == nullptr || query("Event.query", *MarkerPtr(marker_in(handle)));
  }

  void synchronizeEvent(void* handle) const override {
    if (handle != nullptr) {
      wait_for("Event.synchronize", *MarkerPtr(marker_in(handle)));
      report_synchronization("Event.synchronize", kExplicitWait);
    }
  }

  double elapsedTime(void* start, void* end, c10::DeviceIndex /*device*/) const override {
    TORCH_CHECK(start != nullptr && end != nullptr, "Both events must be recorded first.");
    const MarkerPtr from = marker_in(start);
    const MarkerPtr to = marker_in(end);
    for (const MarkerPtr& marker : {from, to}) {
      if (!marker->is_reached || marker->was_captured) {
        wait_for("Event.elapsed_time", *marker);
      }
    }
    using Milliseconds = std::chrono::duration<double, std::milli>;
    return Milliseconds(to->time - from->time).count();
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

} // namespace
} // namespace torchnpu_sim
