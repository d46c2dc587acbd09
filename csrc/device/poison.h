#pragma once

#include <c10/core/ScalarType.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "device/allocator.h"
#include "driver/driver.h"
#include "driver/planning.h"

namespace torchnpu_sim {

/// The byte that makes NaN of most floating-point dtypes.
inline constexpr int kNanByte = 0xFF;

/// The byte that fills a tensor of `dtype` with NaN, with true, or with a telling integer.
inline int poison_byte(c10::ScalarType dtype) {
  if (c10::isIntegralType(dtype, /*includeBool=*/true)) {
    return dtype == c10::kBool ? 1 : 0xA5;
  }
  return dtype == c10::kFloat8_e4m3fnuz || dtype == c10::kFloat8_e5m2fnuz ? 0x80 : kNanByte;
}

/// So that a huge untouched tensor stays affordable.
inline constexpr std::size_t kMostPoisoned = std::size_t{1} << 30;

/// Fills bytes that hold no value yet.
inline void poison(std::span<std::byte> bytes, c10::ScalarType dtype) {
  bytes = bytes.first(std::min(bytes.size(), kMostPoisoned));
  check_host_room(bytes.size(), bytes);
  std::memset(bytes.data(), poison_byte(dtype), bytes.size());
}

/// While one lives, the thread's new device memory is poisoned even without the sanitizer, and its
/// new CPU memory is zero. A result that depends on either then differs between the two.
class ExposeUninitialised {
 public:
  ExposeUninitialised() { ++depth_; }
  ExposeUninitialised(const ExposeUninitialised&) = delete;
  ExposeUninitialised& operator=(const ExposeUninitialised&) = delete;
  ~ExposeUninitialised() { --depth_; }

  static bool active() { return depth_ > 0; }

 private:
  static inline thread_local constinit int depth_ = 0;
};

inline bool poisons_new_memory() {
  return (driver::Driver::race_detector() != nullptr || ExposeUninitialised::active()) &&
         !driver::planning();
}

} // namespace torchnpu_sim
