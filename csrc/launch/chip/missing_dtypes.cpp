#include "launch/chip/missing_dtypes.h"

#include "launch/half/float32_call.h"
#include "launch/meta_results.h"

namespace torchnpu_sim {
namespace {

using Argument = OperatorPlan::Argument;

/// Those that hold the values, and not an index or a mask, in the order of the arguments.
std::vector<at::Tensor> value_operands(const OperatorPlan& plan, const Stack& stack) {
  std::vector<at::Tensor> operands;
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (!plan.arguments[i].selects) {
      for_each_tensor(stack[i], [&](const at::Tensor& tensor) { operands.push_back(tensor); });
    }
  }
  return operands;
}

c10::SmallVector<at::ScalarType, 2> wider_dtypes(at::ScalarType dtype, bool only_moves) {
  if (at::isReducedFloatingType(dtype)) {
    return {at::kFloat};
  }
  if (dtype == at::kComplexHalf) {
    return {at::kComplexFloat};
  }
  if (!at::isIntegralType(dtype, /*includeBool=*/true)) {
    return {};
  }
  if (only_moves) {
    return {at::kLong, at::kDouble};
  }
  return {at::kDouble, at::kLong}; // results in float64 cannot be mistaken for indices
}

/// Only 64-bit integers can fail this. One that is merely moved may wrap around, and back.
bool holds(at::ScalarType wide, const at::Tensor& tensor, bool only_moves) {
  if (tensor.itemsize() < sizeof(std::int64_t) || tensor.numel() == 0) {
    return true;
  }
  if (wide == at::kLong) {
    return only_moves || tensor.is_signed() || tensor.view(at::kLong).min().item<int64_t>() >= 0;
  }
  return tensor.to(at::kDouble).abs_().max().item<double>() < 0x1p53;
}

/// Integers may be promoted, which torch's meta kernel knows. Otherwise results get `given`, unless
/// the call has the wider dtype anyway.
void cast_back(const Call& call, Stack& results, at::ScalarType given, at::ScalarType wide) {
  const std::optional<MetaResults> meta = at::isIntegralType(given, /*includeBool=*/true)
                                              ? meta_results(call.op, call.plan, call.arguments)
                                              : std::nullopt;
  if (meta.has_value() && results.size() == 1 && results[0].isTensor()) {
    cast_results(call.op, results, wide, meta->results[0].toTensor().scalar_type());
  } else if (wide == at::kLong || (call.operands.dtypes & facts::bit(wide)) == 0) {
    cast_results(call.op, results, wide, given);
  }
}

void call_in_dtype(
    const Call& call, Stack& stack, at::ScalarType given, at::ScalarType wide, BoxedCall kernel) {
  replace_dtype_arguments(call.plan, stack, given, wide);
  const auto widen = [&](const Argument& argument, const at::Tensor& tensor) {
    return tensor.scalar_type() == given && !argument.selects ? tensor.to(wide) : tensor;
  };
  call_with_stand_ins(call.plan, stack, widen, kernel);
  cast_back(call, stack, given, wide);
}

} // namespace

bool is_missing_dtype(const Call& call, const c10::NotImplementedError& error) {
  const std::optional<facts::Status> status = facts::status_of(call.op.operator_name());
  return (status == facts::Status::Kernel || status == facts::Status::Delegate) &&
         error.msg().find("not implemented for '") != std::string::npos;
}

bool supply_missing_dtype(const Call& call, Stack& stack, BoxedCall kernel) {
  const std::vector<at::Tensor> operands = value_operands(call.plan, stack);
  // A foreach kernel may have changed some operands before it gave up.
  if (operands.empty() || (call.plan.is_foreach && call.plan.writes_operands)) {
    return false;
  }
  const at::ScalarType given = operands.front().scalar_type();
  if (!is_16_bit_float(given) && !follows_a_real_chip()) {
    return false;
  }
  const bool only_moves = facts::has(call.op.operator_name(), facts::Trait::MovesValues);
  for (const at::ScalarType wide : wider_dtypes(given, only_moves)) {
    const auto fits = [&](const at::Tensor& tensor) {
      return tensor.scalar_type() != given || holds(wide, tensor, only_moves);
    };
    if (wide == given || !std::ranges::all_of(operands, fits)) {
      continue;
    }
    try {
      Stack attempt = stack;
      call_in_dtype(call, attempt, given, wide, kernel);
      stack = std::move(attempt);
      return true;
    } catch (const c10::NotImplementedError&) {
      continue;
    }
  }
  return false;
}

} // namespace torchnpu_sim
