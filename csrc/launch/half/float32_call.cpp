#include "launch/half/float32_call.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>

#include "device/allocator.h"
#include "driver/host_bytes.h"
#include "launch/stand_ins.h"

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
  replace_dtype_arguments(plan, stack, narrow, at::kFloat);
  const auto widen = [&](const OperatorPlan::Argument& argument, const at::Tensor& tensor) {
    if (tensor.scalar_type() != narrow) {
      return tensor;
    }
    return argument.written ? tensor.to(at::kFloat) : widened(tensor); // `out=` may have to grow
  };
  call_with_stand_ins(plan, stack, widen, [&](Stack& wide) {
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &wide);
  });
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
