#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace torchnpu_sim {

using OptionalTensor = std::optional<at::Tensor>;

/// Callers leave a `Tensor?` out either as nullopt or as an undefined tensor.
inline bool is_given(const OptionalTensor& tensor) {
  return tensor.has_value() && tensor->defined();
}

} // namespace torchnpu_sim
