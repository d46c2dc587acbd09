// Sorts tokens by expert and back. Slot t * K + k is the k-th choice of token t, and
// sorted_indices holds each slot's row among the sorted tokens.

#include <algorithm>
#include <limits>

#include "op_api/fused/common.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

using fused::widened;

constexpr std::int64_t kMaxChoices = 512;
constexpr std::int64_t kMaxSorted = (1U << 24U) - 2;

void check_rows(fused::Checks check, const char* name, const at::Tensor& rows, bool padded_mode) {
  check.require(!padded_mode, "padded_mode=True is not supported, on a chip either");
  check.floating(name, rows);
  check.require(rows.dim() == 2, name, " must have rank 2, but got shape ", rows.sizes());
}

void check_sorted_indices(fused::Checks check, const at::Tensor& indices) {
  check.require(
      indices.scalar_type() == at::kInt && indices.dim() == 1,
      "sorted_indices must be an int32 tensor of rank 1, but got ",
      indices.scalar_type(),
      " of shape ",
      indices.sizes());
}

struct Slots {
  std::int64_t tokens;
  std::int64_t choices;
};

Slots check_permute(
    fused::Checks check, const at::Tensor& tokens, const at::Tensor& indices, bool padded_mode) {
  check_rows(check, "tokens", tokens, padded_mode);
  check.require(
      indices.scalar_type() == at::kInt || indices.scalar_type() == at::kLong,
      "indices must be int32 or int64, but got ",
      indices.scalar_type());
  check.require(
      (indices.dim() == 1 || indices.dim() == 2) && indices.size(0) == tokens.size(0),
      "indices must have shape [T] or [T, K] with T = ",
      tokens.size(0),
      ", but got ",
      indices.sizes());
  check.require(
      indices.numel() <= std::numeric_limits<std::int32_t>::max(),
      "indices has more elements than int32 can count: ",
      indices.numel());
  const std::int64_t choices = indices.dim() == 2 ? indices.size(1) : 1;
  check.chip_limit(choices <= kMaxChoices, "a top-k above 512", "up to 512 experts per token");
  check.chip_limit(indices.numel() <= kMaxSorted, "sorting so many indices", "up to 16777214");
  return {tokens.size(0), choices};
}

Slots check_unpermute(
    fused::Checks check,
    const at::Tensor& permuted,
    const at::Tensor& sorted_indices,
    const at::Tensor& probs,
    bool padded_mode) {
  check_rows(check, "permuted_tokens", permuted, padded_mode);
  check_sorted_indices(check, sorted_indices);
  if (!probs.defined()) {
    return {sorted_indices.numel(), 1};
  }
  check.floating("probs", probs);
  check.require(
      probs.dim() == 2 && probs.numel() == sorted_indices.numel(),
      "probs must have shape [T, K] with T * K = ",
      sorted_indices.numel(),
      ", but got ",
      probs.sizes());
  return {probs.size(0), probs.size(1)};
}

/// For each choice, the row of each token. Dropped slots get row `count`, one past the last.
std::vector<at::Tensor> rows_by_choice(
    fused::Checks check, const at::Tensor& sorted_indices, Slots slots, std::int64_t count) {
  at::Tensor rows =
      sorted_indices.new_empty(sorted_indices.sizes(), at::kLong).copy_(sorted_indices);
  const std::int64_t end = std::max(count, rows.numel());
  for (std::int64_t& row : std::span(rows.data_ptr<std::int64_t>(), rows.numel())) {
    check.require(
        -1 <= row && row < end, "sorted_indices holds ", row, ", outside [-1, ", end, ")");
    row = row < 0 ? count : std::min(row, count);
  }
  // Without tokens, K can be any size and one empty choice does for all.
  const std::int64_t choices =
      slots.tokens > 0 ? slots.choices : std::min<std::int64_t>(slots.choices, 1);
  return rows.view({slots.tokens, choices}).unbind(1);
}

/// Wide zeros, with a row more than `rows` for the dropped slots.
at::Tensor zeros_with_spare_row(const at::Tensor& rows) {
  return rows.new_zeros({rows.size(0) + 1, rows.size(1)}, fused::wide_dtype(rows));
}

at::Tensor with_spare_row(const at::Tensor& rows) {
  at::Tensor result = zeros_with_spare_row(rows);
  result.narrow(0, 0, rows.size(0)).copy_(rows);
  return result;
}

/// out[t] is the sum of token t's rows, weighted by `probs` if that is defined.
void combine(
    const at::Tensor& out,
    const at::Tensor& permuted,
    const std::vector<at::Tensor>& rows,
    const at::Tensor& probs) {
  const at::Tensor source = with_spare_row(permuted);
  const at::Tensor sum = source.new_zeros(out.sizes());
  for (std::int64_t k = 0; k < std::ssize(rows); ++k) {
    const at::Tensor chosen = source.index_select(0, rows[k]);
    if (probs.defined()) {
      // A chip does not read a row of weight 0. With expert parallelism it may be uninitialised.
      const at::Tensor weights = probs.narrow(1, k, 1);
      chosen.mul_(weights).masked_fill_(weights.eq(0), 0);
    }
    sum.add_(chosen);
  }
  out.copy_(sum);
}

} // namespace

std::tuple<at::Tensor, at::Tensor> npu_moe_token_permute(
    const at::Tensor& tokens,
    const at::Tensor& indices,
    std::optional<std::int64_t> num_out_tokens,
    bool padded_mode) {
  const fused::Checks check{"npu::npu_moe_token_permute"};
  const Slots slots = check_permute(check, tokens, indices, padded_mode);
  const std::int64_t total = indices.numel();
  const std::int64_t wanted = num_out_tokens.value_or(0);
  const std::int64_t count = wanted > 0 ? std::min(wanted, total) : total + wanted;
  check.require(count >= 0, "num_out_tokens=", wanted, " drops more than all ", total, " rows");
  const at::Tensor permuted = torchnpu_sim::empty({count, tokens.size(1)}, tokens.options());
  const at::Tensor sorted_indices = torchnpu_sim::empty({total}, tokens.options().dtype(at::kInt));

  torchnpu_sim::Launch launch("aclnnMoeTokenPermute", tokens.device());
  const at::Tensor order = launch.input(indices).flatten().argsort(/*stable=*/true, 0).contiguous();
  const std::int64_t* slot_of_row = order.const_data_ptr<std::int64_t>();
  const std::span<std::int32_t> row_of_slot = launch.write<std::int32_t>(sorted_indices);
  for (std::int32_t row = 0; row < total; ++row) {
    row_of_slot[slot_of_row[row]] = row;
  }
  const at::Tensor token_of_row = order.narrow(0, 0, count).div(slots.choices, "trunc");
  launch.output(permuted).copy_(launch.input(tokens).index_select(0, token_of_row));
  return {permuted, sorted_indices};
}

at::Tensor npu_moe_token_permute_grad(
    const at::Tensor& tokens,
    const at::Tensor& grad_permuted_tokens,
    const at::Tensor& indices,
    const at::Tensor& sorted_indices,
    bool padded_mode) {
  const fused::Checks check{"npu::npu_moe_token_permute_grad"};
  const Slots slots = check_permute(check, tokens, indices, padded_mode);
  check_rows(check, "grad_permuted_tokens", grad_permuted_tokens, padded_mode);
  const std::int64_t count = grad_permuted_tokens.size(0);
  check.floating("grad_permuted_tokens", grad_permuted_tokens, {count, tokens.size(1)});
  check_sorted_indices(check, sorted_indices);
  check.require(
      sorted_indices.numel() == indices.numel(),
      "sorted_indices must have ",
      indices.numel(),
      " elements, but got ",
      sorted_indices.numel());
  at::Tensor result = fused::empty_like(tokens);

  torchnpu_sim::Launch launch("aclnnMoeTokenPermuteGrad", tokens.device());
  const auto rows = rows_by_choice(check, launch.input(sorted_indices), slots, count);
  combine(launch.output(result), launch.input(grad_permuted_tokens), rows, {});
  return result;
}

at::Tensor npu_moe_token_unpermute(
    const at::Tensor& permuted_tokens,
    const at::Tensor& sorted_indices,
    const fused::OptionalTensor& optional_probs,
    bool padded_mode,
    at::OptionalIntArrayRef /*restore_shape*/) {
  const fused::Checks check{"npu::npu_moe_token_unpermute"};
  const at::Tensor probs = fused::or_undefined(optional_probs);
  const Slots slots = check_unpermute(check, permuted_tokens, sorted_indices, probs, padded_mode);
  at::Tensor result =
      torchnpu_sim::empty({slots.tokens, permuted_tokens.size(1)}, permuted_tokens.options());

  torchnpu_sim::Launch launch("aclnnMoeTokenUnpermute", result.device());
  const at::Tensor permuted = launch.input(permuted_tokens);
  const auto rows = rows_by_choice(check, launch.input(sorted_indices), slots, permuted.size(0));
  const at::Tensor weights = probs.defined() ? widened(launch.input(probs)) : at::Tensor();
  combine(launch.output(result), permuted, rows, weights);
  return result;
}

std::tuple<at::Tensor, at::Tensor> npu_moe_token_unpermute_grad(
    const at::Tensor& permuted_tokens,
    const at::Tensor& grad_unpermuted_tokens,
    const at::Tensor& sorted_indices,
    const fused::OptionalTensor& optional_probs,
    bool padded_mode,
    at::OptionalIntArrayRef /*restore_shape*/) {
  const fused::Checks check{"npu::npu_moe_token_unpermute_grad"};
  const at::Tensor probs = fused::or_undefined(optional_probs);
  const Slots slots = check_unpermute(check, permuted_tokens, sorted_indices, probs, padded_mode);
  check.floating(
      "grad_unpermuted_tokens", grad_unpermuted_tokens, {slots.tokens, permuted_tokens.size(1)});
  check.same_dtype("grad_unpermuted_tokens", grad_unpermuted_tokens, permuted_tokens);
  const at::Tensor dpermuted = fused::empty_like(permuted_tokens);
  const at::Tensor dprobs = fused::empty_gradient(probs, permuted_tokens);

  torchnpu_sim::Launch launch("aclnnMoeTokenUnpermuteGrad", dpermuted.device());
  const at::Tensor permuted = launch.input(permuted_tokens);
  const auto rows = rows_by_choice(check, launch.input(sorted_indices), slots, permuted.size(0));
  const at::Tensor grad = widened(launch.input(grad_unpermuted_tokens));
  const at::Tensor sum = zeros_with_spare_row(permuted);
  if (probs.defined()) {
    const at::Tensor source = with_spare_row(permuted);
    const at::Tensor weights = widened(launch.input(probs));
    const at::Tensor dweights = launch.output(dprobs);
    for (std::int64_t k = 0; k < std::ssize(rows); ++k) {
      sum.index_add_(0, rows[k], grad.mul(weights.narrow(1, k, 1)));
      dweights.select(1, k).copy_(source.index_select(0, rows[k]).mul_(grad).sum(1));
    }
  } else {
    sum.index_add_(0, rows[0], grad);
  }
  launch.output(dpermuted).copy_(sum.narrow(0, 0, permuted.size(0)));
  return {dpermuted, dprobs};
}

} // namespace op_api
