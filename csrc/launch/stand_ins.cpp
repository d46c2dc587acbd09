#include "launch/stand_ins.h"

#include <algorithm>
#include <utility>

namespace torchnpu_sim {

void call_with_stand_ins(
    const OperatorPlan& plan, Stack& stack, StandIn stand_in, BoxedCall kernel) {
  std::vector<std::pair<at::Tensor, at::Tensor>> outputs; // each with its stand-in
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (plan.arguments[i].kind == OperatorPlan::Argument::Kind::Tensors) {
      stack[i] = map_tensors(stack[i], [&](const at::Tensor& tensor) {
        at::Tensor other = stand_in(plan.arguments[i], tensor);
        if (plan.writes(i, stack) && !other.is_same(tensor)) {
          outputs.emplace_back(tensor, other);
        }
        return other;
      });
    }
  }
  kernel(stack);
  for (const auto& [output, other] : outputs) {
    output.resize_(other.sizes()).copy_(other);
  }
  for (c10::IValue& result : stack) {
    result = map_tensors(result, [&](const at::Tensor& tensor) {
      const auto known = std::ranges::find_if(
          outputs, [&](const auto& output) { return output.second.is_same(tensor); });
      return known != outputs.end() ? known->first : tensor;
    });
  }
}

void replace_dtype_arguments(
    const OperatorPlan& plan, Stack& stack, at::ScalarType from, at::ScalarType to) {
  for (std::size_t i = 0; i < stack.size(); ++i) {
    if (plan.arguments[i].kind == OperatorPlan::Argument::Kind::Dtype &&
        stack[i].toOptional<at::ScalarType>() == from) {
      stack[i] = to;
    }
  }
}

void cast_results(
    const c10::OperatorHandle& op, Stack& results, at::ScalarType from, at::ScalarType to) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (op.schema().returns()[i].alias_info() == nullptr) {
      results[i] = map_tensors(results[i], [&](const at::Tensor& tensor) {
        return tensor.scalar_type() == from ? tensor.to(to) : tensor;
      });
    }
  }
}

} // namespace torchnpu_sim
