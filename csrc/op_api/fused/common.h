// What the fused operators share. They compute in float32 (float64 for float64) and round once.
#pragma once

#include <ATen/core/Tensor.h>
#include <torchnpu_sim/launch.h>

#include <optional>
#include <string_view>

namespace op_api::fused {

using OptionalTensor = std::optional<at::Tensor>;

inline at::Tensor or_undefined(const OptionalTensor& tensor) {
  return tensor.value_or(at::Tensor());
}

/// The dtype in which to compute on `tensor`.
at::ScalarType wide_dtype(const at::Tensor& tensor);
/// A CPU tensor in its wide dtype. That may be `tensor` itself, so do not write to it.
at::Tensor widened(const at::Tensor& tensor);
/// A contiguous device tensor with the shape and dtype of `like`.
at::Tensor empty_like(const at::Tensor& like);
/// The gradient of an optional argument: of shape [0] and `other`'s dtype if it is undefined.
at::Tensor empty_gradient(const at::Tensor& argument, const at::Tensor& other);

/// The argument checks of one operator, whose name starts each message.
struct Checks {
  const char* op;

  template <class... Parts>
  void require(bool condition, const Parts&... message) const {
    if (!condition) {
      fail(c10::str(message...));
    }
  }
  void floating(const char* name, const at::Tensor& tensor) const;
  void floating(const char* name, const at::Tensor& tensor, at::IntArrayRef sizes) const;
  void same_dtype(const char* name, const at::Tensor& tensor, const at::Tensor& first) const;
  /// A limit that is enforced only on the families with `fused_limits` in yaml/chips.yaml.
  void chip_limit(bool within, const char* what, const char* accepted) const;
  /// Raises NotImplementedError for `what`, which a chip can do, unless `implemented`.
  void simulator_limit(bool implemented, std::string_view what) const;

 private:
  [[noreturn]] void fail(const std::string& message) const;
};

} // namespace op_api::fused
