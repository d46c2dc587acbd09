// Checks of a collective's arguments that hold on every chip. `name` is the collective's.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace torchnpu_sim::hccl {

/// c10d passes lists where a process once drove several devices.
template <class T>
const T& only(const char* name, const std::vector<T>& list) {
  TORCH_CHECK_VALUE(list.size() == 1, name, ": expected one operand, but got ", list.size());
  return list.front();
}

/// The device of a coalesced call, which has one output for each input.
inline c10::Device device_of_batch(
    const char* name, const std::vector<at::Tensor>& inputs, std::size_t outputs) {
  TORCH_CHECK_VALUE(
      !inputs.empty() && inputs.size() == outputs,
      c10::str(name, ": got ", inputs.size(), " inputs and ", outputs, " outputs"));
  return inputs.front().device();
}

inline int checked_rank(const char* name, std::int64_t rank, int ranks) {
  TORCH_CHECK_VALUE(
      rank >= 0 && rank < ranks, name, ": there is no rank ", rank, " in a group of ", ranks);
  return static_cast<int>(rank);
}

inline void check_peer(const char* name, int peer, int rank, int ranks) {
  TORCH_CHECK_VALUE(
      checked_rank(name, peer, ranks) != rank, name, ": rank ", rank, " cannot be its own peer");
}

inline void check_tag(const char* name, int tag) {
  TORCH_CHECK_VALUE(tag >= 0, name, ": the tag must not be negative, but is ", tag);
}

inline void check_same_dtype(const char* name, const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK_TYPE(
      a.dtype() == b.dtype(),
      c10::str(name, ": tensors must have one dtype, but got ", a.scalar_type()),
      c10::str(" and ", b.scalar_type()));
}

inline void check_count(const char* name, std::size_t count, int ranks) {
  TORCH_CHECK_VALUE(
      std::cmp_equal(count, ranks),
      c10::str(name, ": expected one entry for each of the ", ranks, " ranks, but got ", count));
}

/// A list with one tensor for each rank, of the dtype of `like`.
inline std::vector<at::Tensor> by_rank(
    const char* name, const std::vector<at::Tensor>& list, int ranks, const at::Tensor& like) {
  check_count(name, list.size(), ranks);
  for (const at::Tensor& tensor : list) {
    check_same_dtype(name, tensor, like);
  }
  return list;
}

/// The flat tensor `whole` as one piece like `piece` for each rank.
inline std::vector<at::Tensor> equal_pieces(
    const char* name, const at::Tensor& whole, int ranks, const at::Tensor& piece) {
  check_same_dtype(name, whole, piece);
  TORCH_CHECK_VALUE(
      whole.numel() % ranks == 0 && whole.numel() / ranks == piece.numel(),
      c10::str(name, ": the whole tensor must have ", ranks, " times ", piece.numel()),
      c10::str(" elements, but has ", whole.numel()));
  return whole.view({ranks, piece.numel()}).unbind();
}

/// `flat`, which has the elements of `shaped`, with `splits[r]` of its rows for rank r.
/// No splits mean equal ones.
inline std::vector<at::Tensor> row_pieces(
    const char* name,
    const at::Tensor& flat,
    const at::Tensor& shaped,
    std::vector<std::int64_t> splits,
    int ranks) {
  TORCH_CHECK_VALUE(shaped.dim() > 0, name, ": a scalar cannot be split");
  const std::int64_t rows = shaped.size(0);
  if (splits.empty()) {
    TORCH_CHECK_VALUE(
        rows % ranks == 0, name, ": ", rows, " rows do not divide among ", ranks, " ranks");
    splits.assign(ranks, rows / ranks);
  }
  check_count(name, splits.size(), ranks);
  std::int64_t left = rows;
  for (const std::int64_t split : splits) {
    left = split >= 0 && split <= left ? left - split : -1;
  }
  TORCH_CHECK_VALUE(
      left == 0,
      name,
      ": the splits ",
      at::IntArrayRef(splits),
      " do not partition ",
      rows,
      " rows");
  return flat.view(shaped.sizes()).split_with_sizes(splits);
}

} // namespace torchnpu_sim::hccl
