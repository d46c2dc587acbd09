#include "launch/half/missing_dtypes.h"

#include "launch/half/float32_call.h"

namespace torchnpu_sim {
namespace {

/// The call's only floating-point dtype, if that is narrower than float32.
std::optional<at::ScalarType> narrow_dtype(facts::DtypeSet dtypes) {
  const facts::DtypeSet floats = facts::bit(at::kHalf) | facts::bit(at::kBFloat16) |
                                 facts::bit(at::kFloat) | facts::bit(at::kDouble);
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16}) {
    if ((dtypes & floats) == facts::bit(dtype)) {
      return dtype;
    }
  }
  return std::nullopt;
}

} // namespace

bool is_missing_dtype(const c10::OperatorHandle& op, const c10::NotImplementedError& error) {
  return facts::status_of(op.operator_name()) == facts::Status::Kernel &&
         error.msg().find("not implemented for '") != std::string::npos;
}

bool supply_missing_dtype(const Call& call, Stack& stack) {
  const std::optional<at::ScalarType> narrow = narrow_dtype(call.operands.dtypes);
  // An in-place kernel may have changed its operand before it gave up.
  if (!narrow.has_value() || call.plan.arguments.front().written) {
    return false;
  }
  call_in_float32(call.op, call.plan, *narrow, stack);
  round_results(call.op, *narrow, stack);
  return true;
}

} // namespace torchnpu_sim
