#pragma once

#include <c10/core/ScalarType.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

namespace torchnpu_sim {

/// Fills bytes that hold no value yet with NaN, with 0xA5 bytes for integers, or with true.
/// It stops after 1 GiB, so that a huge untouched tensor stays affordable.
inline void poison(std::span<std::byte> bytes, c10::ScalarType dtype) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  int pattern = 0xFF; // NaN at every width
  if (c10::isIntegralType(dtype, /*includeBool=*/true)) {
    pattern = dtype == c10::kBool ? 1 : 0xA5;
  }
  std::memset(bytes.data(), pattern, std::min(bytes.size(), kMostBytes));
}

} // namespace torchnpu_sim
