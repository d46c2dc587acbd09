#include "plan/upper_bounds.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>

#include "launch/kernel_run.h"
#include "plan/contents.h"
#include "plan/roles.h"

namespace torchnpu_sim::plan {
namespace {

at::Tensor meta_tensor(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::detail::empty_meta(sizes, dtype);
}

bool is_mask(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kBool || tensor.scalar_type() == at::kByte;
}

std::int64_t most_selected(const at::Tensor& mask) {
  if (content_of(mask) == Content::Hollow) {
    return mask.numel();
  }
  Aliases aliases(mask.get_device());
  return (mask.is_cpu() ? mask : aliases.to_host(mask)).count_nonzero().item<std::int64_t>();
}

/// A mask stands for an index along each of its dimensions.
std::shared_ptr<const Prediction> predict_index(const Call& call) {
  const at::Tensor& self = call.arguments[0].toTensor();
  c10::List<std::optional<at::Tensor>> indices;
  for (const c10::IValue& item : call.arguments[1].toListRef()) {
    const std::optional<at::Tensor> index = item.toOptional<at::Tensor>();
    if (!index.has_value() || !index->defined() || !is_mask(*index)) {
      indices.push_back(index);
      continue;
    }
    const auto first = static_cast<std::int64_t>(indices.size());
    if (first + index->dim() > self.dim() ||
        self.sizes().slice(first, index->dim()) != index->sizes()) {
      return nullptr; // the kernel names the mistake
    }
    const at::Tensor positions = meta_tensor({most_selected(*index)}, at::kLong);
    for (std::int64_t axis = 0; axis < index->dim(); ++axis) {
      indices.push_back(positions);
    }
  }
  Stack arguments = call.arguments.vec();
  arguments[1] = std::move(indices);
  Call with_positions = call;
  with_positions.arguments = arguments;
  return predict(with_positions);
}

Stack largest_results(const Call& call) {
  const std::string& name = role_of(call).name;
  const at::Tensor& self = call.arguments[0].toTensor();
  if (name == "equal") {
    return {self.sizes() == call.arguments[1].toTensor().sizes()};
  }
  if (name == "nonzero") {
    return {meta_tensor({most_selected(self), self.dim()}, at::kLong)};
  }
  if (name == "masked_select") {
    const at::Tensor& mask = call.arguments[1].toTensor();
    const std::int64_t all = c10::multiply_integers(at::infer_size(self.sizes(), mask.sizes()));
    const std::int64_t count = all > 0 ? all / mask.numel() * most_selected(mask) : 0;
    return {meta_tensor({count}, self.scalar_type())};
  }
  const c10::IValue* dim = argument_named(call, "dim");
  if (name == "_unique2" || name == "unique_dim" || name == "unique_consecutive") {
    const bool is_flat = dim == nullptr || dim->isNone();
    const std::int64_t count = is_flat ? self.numel() : self.size(dim->toInt());
    const at::IntArrayRef all_differ(count);
    const auto asked = [&](const char* flag, at::IntArrayRef sizes) {
      return meta_tensor(
          argument_named(call, flag)->toBool() ? sizes : at::IntArrayRef{0}, at::kLong);
    };
    return {
        meta_tensor(is_flat ? all_differ : self.sizes(), self.scalar_type()),
        asked("return_inverse", is_flat ? self.sizes() : all_differ),
        asked("return_counts", all_differ)};
  }
  return {};
}

} // namespace

std::shared_ptr<const Prediction> predict_upper_bound(const Call& call) {
  const bool is_dense = !call.arguments.empty() && call.arguments[0].isTensor() &&
                        call.arguments[0].toTensor().key_set().has(c10::DispatchKey::Dense);
  if (!call.plan.is_aten || !is_dense || !role_of(call).reads_values) {
    return nullptr;
  }
  if (role_of(call).name == "index") {
    return predict_index(call);
  }
  Stack results = largest_results(call);
  if (results.empty()) {
    return nullptr;
  }
  auto prediction = std::make_shared<Prediction>();
  if (call.plan.writes_operands) { // `out=`, which these operators have one of
    prediction->written = {results[0].toTensor()};
  }
  prediction->results = std::move(results);
  return prediction;
}

} // namespace torchnpu_sim::plan
