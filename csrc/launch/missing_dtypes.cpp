#include "launch/missing_dtypes.h"

#include <algorithm>
#include <utility>

namespace torchnpu_sim {
namespace {

using Kind = OperatorPlan::Argument::Kind;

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
  return status_of(op.operator_name()) == facts::Status::Kernel &&
         error.msg().find("not implemented for '") != std::string::npos;
}

bool try_in_float32(
    const c10::OperatorHandle& op,
    const OperatorPlan& plan,
    facts::DtypeSet dtypes,
    torch::jit::Stack& stack) {
  const std::optional<at::ScalarType> narrow = narrow_dtype(dtypes);
  // An in-place kernel may have changed its operand before it gave up.
  if (!narrow.has_value() || plan.arguments.front().written) {
    return false;
  }
  std::vector<std::pair<at::Tensor, at::Tensor>> outputs; // each with its wide stand-in
  for (std::size_t i = 0; i < stack.size(); ++i) {
    const OperatorPlan::Argument& argument = plan.arguments[i];
    if (argument.kind == Kind::Dtype && stack[i].toOptional<at::ScalarType>() == narrow) {
      stack[i] = at::kFloat;
    } else if (argument.kind == Kind::Tensors) {
      stack[i] = map_tensors(stack[i], [&](const at::Tensor& tensor) {
        if (tensor.scalar_type() != narrow) {
          return tensor;
        }
        const at::Tensor wide = tensor.to(at::kFloat);
        return argument.written ? outputs.emplace_back(tensor, wide).second : wide;
      });
    }
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  for (const auto& [output, wide] : outputs) {
    output.resize_(wide.sizes()).copy_(wide);
  }
  for (c10::IValue& result : stack) {
    result = map_tensors(result, [&](const at::Tensor& tensor) {
      const auto known = std::ranges::find_if(
          outputs, [&](const auto& output) { return output.second.is_same(tensor); });
      if (known != outputs.end()) {
        return known->first;
      }
      return tensor.scalar_type() == at::kFloat ? tensor.to(*narrow) : tensor;
    });
  }
  return true;
}

} // namespace torchnpu_sim
