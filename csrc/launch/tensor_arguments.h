// The tensors in boxed arguments and results, and the dense tensors in a sparse one.
#pragma once

#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/stack.h>

namespace torchnpu_sim {

using Arguments = c10::ArrayRef<c10::IValue>;
using torch::jit::Stack;

/// Calls `visit` with each defined tensor of a Tensor, Tensor?, Tensor[] or Tensor?[] value.
template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) {
      visit(value.toTensor());
    }
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      for_each_tensor(item, visit);
    }
  }
}

/// A copy of such a value with `convert` of each defined tensor in its place.
template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, const Convert& convert) {
  if (value.isTensor() && value.toTensor().defined()) {
    return convert(value.toTensor());
  }
  if (!value.isList()) {
    return value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  list.reserve(value.toListRef().size());
  for (const c10::IValue& item : value.toListRef()) {
    list.push_back(map_tensors(item, convert));
  }
  return list;
}

/// The members of a COO or compressed tensor: its indices, then its values.
inline c10::SmallVector<at::Tensor, 3> sparse_members(const at::Tensor& tensor) {
  if (tensor.is_sparse()) {
    const auto* coo = static_cast<at::SparseTensorImpl*>(tensor.unsafeGetTensorImpl());
    return {coo->indices(), coo->values()};
  }
  const auto* compressed = static_cast<at::SparseCsrTensorImpl*>(tensor.unsafeGetTensorImpl());
  return {compressed->compressed_indices(), compressed->plain_indices(), compressed->values()};
}

} // namespace torchnpu_sim
