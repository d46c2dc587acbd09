#pragma once

#include <atomic>
#include <cstdint>

#include "driver/journal.h"
#include "driver/settings.h"

namespace torchnpu_sim::driver {

/// The most that a device ever held, as one chip with one capacity. Nothing resets it.
struct Peaks {
  class Peak {
   public:
    Peak(std::string_view name, const Peaks& of)
        : journaled_(
              name,
              {std::to_string(of.device),
               std::string(of.chip->name),
               std::to_string(of.capacity)}) {}

    std::int64_t bytes() const { return bytes_; }
    /// Call this with the lock of the device's allocator held.
    void raise_to(std::int64_t bytes) {
      if (bytes > bytes_) {
        bytes_ = bytes;
        journaled_.store(bytes);
      }
    }

   private:
    std::atomic<std::int64_t> bytes_ = 0;
    JournalEntry journaled_;
  };

  Peaks(int device, const Settings& settings)
      : device(device), chip(settings.chip), capacity(settings.memory_bytes) {}

  const int device;
  const Chip* const chip;
  const std::size_t capacity;
  Peak allocated{"allocated", *this};
  Peak reserved{"reserved", *this};
};

} // namespace torchnpu_sim::driver
