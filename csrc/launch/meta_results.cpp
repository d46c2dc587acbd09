#include "launch/meta_results.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>

#include "launch/pointer_map.h"

namespace torchnpu_sim {

std::optional<MetaResults> meta_results(
    const c10::OperatorHandle& op, const OperatorPlan& plan, Arguments arguments) {
  using Kind = OperatorPlan::Argument::Kind;
  PointerMap<std::size_t> old_sizes;
  const auto to_meta = [&](const at::Tensor& tensor) -> at::Tensor {
    if (tensor.is_cpu() && tensor.dim() == 0) {
      return tensor;
    }
    TORCH_CHECK(tensor.key_set().has(c10::DispatchKey::Dense));
    at::Tensor meta =
        at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
    old_sizes.insert(
        meta.storage().unsafeGetStorageImpl(),
        std::max(meta.storage().nbytes(), tensor.storage().nbytes()));
    return meta;
  };
  try {
    Stack operands; // keeps the storages of `old_sizes` alive
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Kind kind = plan.arguments[i].kind;
      if (kind == Kind::Device) {
        operands.emplace_back(c10::Device(c10::kMeta));
      } else {
        operands.push_back(
            kind == Kind::Generator ? c10::IValue() : map_tensors(arguments[i], to_meta));
      }
    }
    MetaResults meta{.results = operands, .allocations = {}};
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::Meta), &meta.results);
    for (const c10::IValue& result : meta.results) {
      for_each_tensor(result, [&](const at::Tensor& tensor) {
        const std::size_t* old_size = old_sizes.find(tensor.storage().unsafeGetStorageImpl());
        if (old_size == nullptr || *old_size < tensor.storage().nbytes()) {
          meta.allocations.push_back(tensor.storage().nbytes());
        }
      });
    }
    return meta;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

} // namespace torchnpu_sim
