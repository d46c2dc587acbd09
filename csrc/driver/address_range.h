// The address space of the devices. See Note [Device addresses].
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace torchnpu_sim::driver {

using Address = std::uintptr_t;

/// Owns a mapping that can never be read or written.
class AddressRange {
 public:
  struct Slot;

  AddressRange() = default;
  AddressRange(AddressRange&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
  AddressRange& operator=(AddressRange&& other) noexcept {
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~AddressRange();

  /// Empty if the host has no such address space left.
  static AddressRange reserve(std::size_t nbytes);

  explicit operator bool() const { return slot_ != nullptr; }
  Address start() const;

 private:
  Slot* slot_ = nullptr;
};

/// Whether a live AddressRange holds `address`. Async-signal-safe.
bool is_device_address(Address address) noexcept;

} // namespace torchnpu_sim::driver
