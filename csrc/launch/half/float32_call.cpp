#include "launch/half/float32_call.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <utility>

#include "device/allocator.h"
#include "driver/host_bytes.h"

namespace torchnpu_sim {

at::Tensor float32_scratch(at::IntArrayRef sizes, at::IntArrayRef strides) {
  const std::size_t nbytes =
      std::max<std::int64_t>(c10::multiply_integers(sizes), 1) * sizeof(float);
  auto bytes = std::make_unique<driver::HostBytes>(driver::HostBytes::allocate(nbytes));
  check_host_room(nbytes, {bytes->data(), nbytes});
  at::TensorMaker maker = at::for_blob(bytes->data(), sizes);
  return maker.strides(strides)
      .options(at::kFloat)
      .context(bytes.release(), [](void* owner) { delete static_cast<driver::HostBytes*>(owner); })
      .make_tensor();
}

at::Tensor widened(const at::Tensor& tensor) {
  const at::Tensor wide =
      tensor.is_non_overlapping_and_dense()
          ? float32_scratch(tensor.sizes(), tensor.strides())
          : float32_scratch(
                tensor.sizes(), at::infer_dense_strides(tensor.sizes(), tensor.strides()));
  return wide.copy_(tensor);
}

void call_in_float32(
    const c10::OperatorHandle& op, const OperatorPlan& plan, at::ScalarType narrow, Stack& stack) {
  using Kind = OperatorPlan::Argument::Kind;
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
        return argument.written ? outputs.emplace_back(tensor, tensor.to(at::kFloat)).second
                                : widened(tensor);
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
      return known != outputs.end() ? known->first : tensor;
    });
  }
}

void round_results(const c10::OperatorHandle& op, at::ScalarType narrow, Stack& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const c10::Argument& result = op.schema().returns()[i];
    const bool stays_wide =
        result.alias_info() != nullptr ||
        (!result.name().empty() &&
         facts::has(op.operator_name(), facts::Trait::MayBeFloat32, result.name()));
    if (!stays_wide) {
      results[i] = map_tensors(results[i], [&](const at::Tensor& tensor) {
        return tensor.scalar_type() == at::kFloat ? tensor.to(narrow) : tensor;
      });
    }
  }
}

} // namespace torchnpu_sim
