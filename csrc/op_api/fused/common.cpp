#include "op_api/fused/common.h"

#include "device/counted_errors.h"
#include "rules/chip_rules.h"

namespace op_api::fused {

at::ScalarType wide_dtype(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
}

at::Tensor widened(const at::Tensor& tensor) {
  return tensor.to(wide_dtype(tensor));
}

at::Tensor empty_like(const at::Tensor& like) {
  return torchnpu_sim::empty(like.sizes(), like.options());
}

at::Tensor empty_gradient(const at::Tensor& argument, const at::Tensor& other) {
  return argument.defined() ? fused::empty_like(argument)
                            : torchnpu_sim::empty({0}, other.options());
}

void Checks::floating(const char* name, const at::Tensor& tensor) const {
  require(tensor.defined(), name, " must be a tensor, but got None");
  const at::ScalarType dtype = tensor.scalar_type();
  if (dtype == at::kDouble && torchnpu_sim::rules_apply()) {
    torchnpu_sim::refuse(
        op, "float64 is not supported", "Accepted dtypes: float16, bfloat16, float32");
  }
  if (dtype != at::kDouble && dtype != at::kHalf && dtype != at::kBFloat16 && dtype != at::kFloat) {
    fail(c10::str(name, " must be float16, bfloat16 or float32, but got ", dtype));
  }
}

void Checks::floating(const char* name, const at::Tensor& tensor, at::IntArrayRef sizes) const {
  floating(name, tensor);
  require(tensor.sizes() == sizes, name, " must have shape ", sizes, ", but got ", tensor.sizes());
}

void Checks::same_dtype(const char* name, const at::Tensor& tensor, const at::Tensor& first) const {
  floating(name, tensor);
  require(
      tensor.dtype() == first.dtype(),
      name,
      " must have the first argument's dtype, ",
      first.scalar_type(),
      ", but got ",
      tensor.scalar_type());
}

void Checks::chip_limit(bool within, const char* what, const char* accepted) const {
  if (!within && torchnpu_sim::chip_family().fused_limits && torchnpu_sim::rules_apply()) {
    torchnpu_sim::refuse(op, c10::str(what, " is not supported"), c10::str("Accepted: ", accepted));
  }
}

void Checks::simulator_limit(bool implemented, std::string_view what) const {
  if (!implemented) {
    const std::string detail = c10::str(what, " is not implemented");
    torchnpu_sim::count_simulator_limit(op, detail);
    C10_THROW_ERROR(
        NotImplementedError,
        c10::str(op, ": ", detail, ". This is a limit of the simulator, not of the chip."));
  }
}

void Checks::fail(const std::string& message) const {
  TORCH_CHECK(false, op, ": ", message);
}

} // namespace op_api::fused
