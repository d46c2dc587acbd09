#pragma once

#include <c10/core/ScalarType.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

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

/// Fills bytes that hold no value yet. It stops after 1 GiB, so that a huge untouched tensor stays
/// affordable.
inline void poison(std::span<std::byte> bytes, c10::ScalarType dtype) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  std::memset(bytes.data(), poison_byte(dtype), std::min(bytes.size(), kMostBytes));
}

} // namespace torchnpu_sim
