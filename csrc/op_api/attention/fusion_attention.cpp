// npu_fusion_attention and its gradients.

#include <ATen/EmptyTensor.h>

#include "driver/driver.h"
#include "op_api/attention/tiled_attention.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {

using at::Tensor;
using fused::AttentionArguments;
using fused::AttentionGradients;
using fused::AttentionProblem;
using fused::AttentionResults;
using fused::DropoutStream;
using fused::OptionalTensor;
using fused::or_undefined;

std::tuple<Tensor, Tensor, Tensor, Tensor, std::int64_t, std::int64_t, std::int64_t>
npu_fusion_attention(
    const Tensor& query,
    const Tensor& key,
    const Tensor& value,
    std::int64_t head_num,
    std::string_view input_layout,
    const OptionalTensor& pse,
    const OptionalTensor& /*padding_mask*/,
    const OptionalTensor& atten_mask,
    double scale,
    double keep_prob,
    std::int64_t pre_tockens,
    std::int64_t next_tockens,
    std::int64_t /*inner_precise*/,
    at::OptionalIntArrayRef /*prefix*/,
    at::OptionalIntArrayRef actual_seq_qlen,
    at::OptionalIntArrayRef actual_seq_kvlen,
    std::int64_t sparse_mode,
    bool /*gen_mask_parallel*/,
    bool /*sync*/,
    std::string_view softmax_layout,
    const OptionalTensor& sink,
    const OptionalTensor& dropout_mask,
    std::int64_t seed,
    std::int64_t offset) {
  const fused::Checks check{"npu::npu_fusion_attention"};
  const AttentionArguments arguments{
      query,
      key,
      value,
      head_num,
      input_layout,
      or_undefined(pse),
      or_undefined(atten_mask),
      scale,
      keep_prob,
      pre_tockens,
      next_tockens,
      actual_seq_qlen,
      actual_seq_kvlen,
      sparse_mode,
      softmax_layout,
      or_undefined(sink),
      or_undefined(dropout_mask)};
  const AttentionProblem problem(check, arguments);
  const AttentionResults results = fused::empty_results(problem, query);
  const bool draws = keep_prob < 1 && !arguments.dropout_mask.defined();
  const DropoutStream stream =
      draws ? DropoutStream::draw(query.device()) : DropoutStream{seed, offset};

  const bool exceeds_window = fused::attend(check, arguments, problem, stream, results);
  if (exceeds_window && torchnpu_sim::driver::Driver::get().settings().warn) {
    TORCH_WARN_ONCE(
        check.op,
        ": atten_mask keeps scores outside pre_tockens and next_tockens. The simulator follows the "
        "mask, but a chip's results would be unreliable.");
  }
  return {
      results.out,
      results.softmax_max,
      results.softmax_sum,
      torchnpu_sim::empty({0}, query.options()),
      stream.seed,
      stream.offset,
      problem.numels()};
}

AttentionGradients npu_fusion_attention_grad(
    const Tensor& query,
    const Tensor& key,
    const Tensor& value,
    const Tensor& dy,
    std::int64_t head_num,
    std::string_view input_layout,
    const OptionalTensor& pse,
    const OptionalTensor& /*padding_mask*/,
    const OptionalTensor& atten_mask,
    const OptionalTensor& softmax_max,
    const OptionalTensor& softmax_sum,
    const OptionalTensor& /*softmax_in*/,
    const OptionalTensor& attention_in,
    double scale_value,
    double keep_prob,
    std::int64_t pre_tockens,
    std::int64_t next_tockens,
    std::int64_t /*inner_precise*/,
    std::int64_t seed,
    std::int64_t offset,
    std::int64_t /*numels*/,
    at::OptionalIntArrayRef /*prefix*/,
    at::OptionalIntArrayRef actual_seq_qlen,
    at::OptionalIntArrayRef actual_seq_kvlen,
    std::int64_t sparse_mode,
    bool /*gen_mask_parallel*/,
    bool /*sync*/,
    std::string_view softmax_layout,
    const OptionalTensor& sink) {
  return fused::differentiate(
      {"npu::npu_fusion_attention_grad"},
      {query,
       key,
       value,
       head_num,
       input_layout,
       or_undefined(pse),
       or_undefined(atten_mask),
       scale_value,
       keep_prob,
       pre_tockens,
       next_tockens,
       actual_seq_qlen,
       actual_seq_kvlen,
       sparse_mode,
       softmax_layout,
       or_undefined(sink),
       /*dropout_mask=*/{}},
      {seed, offset},
      {or_undefined(attention_in), or_undefined(softmax_max), or_undefined(softmax_sum)},
      dy);
}

/// One bit for each score, lowest bit first.
static void fill_mask(Tensor& mask, DropoutStream stream, double keep_prob) {
  torchnpu_sim::Launch launch("aclnnDropoutGenMask", mask.device());
  std::int64_t first = 0;
  for (std::uint8_t& byte : launch.write<std::uint8_t>(mask)) {
    std::array<bool, 8> kept{};
    stream.fill(kept, first, keep_prob);
    first += kept.size();
    byte = 0;
    for (std::size_t bit = 0; bit < kept.size(); ++bit) {
      byte |= static_cast<unsigned>(kept[bit]) << bit;
    }
  }
}

Tensor _npu_dropout_gen_mask(
    const Tensor& self,
    at::IntArrayRef size,
    double p,
    std::int64_t seed,
    std::int64_t offset,
    std::optional<bool> /*parallel*/,
    std::optional<bool> /*sync*/) {
  const fused::Checks check{"npu::_npu_dropout_gen_mask"};
  check.require(p >= 0 && p <= 1, "p must be in [0, 1], but got ", p);
  at::detail::check_size_nonnegative(size);
  const std::uint64_t bits = at::detail::computeStorageNbytesContiguous(size, /*itemsize=*/1);
  const auto bytes = static_cast<std::int64_t>((bits + 127) / 128 * 16);
  Tensor mask = torchnpu_sim::empty({bytes}, self.options().dtype(at::kByte));
  fill_mask(mask, {seed, offset}, 1 - p);
  return mask;
}

// Note [Dropout in a traced graph]
// Forward hands its dropout to backward as two ints, which a tracer or a capture freezes. So a
// traced call draws the same decisions ahead, as a tensor, and passes that as dropout_mask. Since
// npu_fusion_attention_grad has no such argument, the mask needs a backward operator of its own.

Tensor _npu_fusion_attention_dropout_mask(
    const Tensor& query, std::int64_t numels, double keep_prob) {
  const fused::Checks check{"npu::npu_fusion_attention"};
  check.require(numels >= 0, "numels must not be negative, but got ", numels);
  check.require(
      keep_prob > 0 && keep_prob <= 1, "keep_prob must be in (0, 1], but got ", keep_prob);
  Tensor mask =
      torchnpu_sim::empty({numels / 8 + (numels % 8 != 0)}, query.options().dtype(at::kByte));
  fill_mask(mask, DropoutStream::draw(query.device()), keep_prob);
  return mask;
}

AttentionGradients _npu_fusion_attention_grad_with_mask(
    const Tensor& query,
    const Tensor& key,
    const Tensor& value,
    const Tensor& dy,
    std::int64_t head_num,
    std::string_view input_layout,
    const Tensor& dropout_mask,
    const OptionalTensor& pse,
    const OptionalTensor& atten_mask,
    const Tensor& softmax_max,
    const Tensor& softmax_sum,
    const Tensor& attention_in,
    double scale_value,
    double keep_prob,
    std::int64_t pre_tockens,
    std::int64_t next_tockens,
    at::OptionalIntArrayRef actual_seq_qlen,
    at::OptionalIntArrayRef actual_seq_kvlen,
    std::int64_t sparse_mode,
    std::string_view softmax_layout,
    const OptionalTensor& sink) {
  return fused::differentiate(
      {"npu::npu_fusion_attention_grad"},
      {query,
       key,
       value,
       head_num,
       input_layout,
       or_undefined(pse),
       or_undefined(atten_mask),
       scale_value,
       keep_prob,
       pre_tockens,
       next_tockens,
       actual_seq_qlen,
       actual_seq_kvlen,
       sparse_mode,
       softmax_layout,
       or_undefined(sink),
       dropout_mask},
      {},
      {attention_in, softmax_max, softmax_sum},
      dy);
}

} // namespace op_api
