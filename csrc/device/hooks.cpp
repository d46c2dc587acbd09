// What ATen asks of an accelerator outside the dispatcher.

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "device/allocator.h"
#include "device/device.h"
#include "device/generator.h"
#include "device/pinned_allocator.h"
#include "device/storage.h"

namespace torchnpu_sim {
namespace {

c10::impl::VirtualGuardImpl guard() {
  return {kNPU};
}

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override {
    return driver::Driver::started();
  }

  c10::DeviceIndex deviceCount() const override { return guard().deviceCount(); }
  c10::DeviceIndex getCurrentDevice() const override { return guard().getDevice().index(); }
  void setCurrentDevice(c10::DeviceIndex device) const override { guard().setDevice(npu(device)); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex device) const override {
    return guard().exchangeDevice(npu(device)).index();
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex device) const override {
    return exchangeDevice(device);
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex device) const override {
    return default_generator(device);
  }
  at::Generator getNewGenerator(c10::DeviceIndex device) const override {
    return new_generator(device);
  }

  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }

  c10::Device getDeviceFromPtr(void* data) const override {
    return npu(block_at(reinterpret_cast<driver::Address>(data))->segment->stream.device);
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, std::size_t nbytes) const override {
    resize_storage(storage, nbytes);
  }
};

[[maybe_unused]] const bool kRegistered = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

} // namespace
} // namespace torchnpu_sim
