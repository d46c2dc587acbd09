// The fused path of scaled_dot_product_attention, which torchnpu_sim/_ops/sdpa.py chooses.
//
// A chip runs npu_fusion_attention's kernel, and these results have its sizes. The dropout's seed
// and offset travel in a tensor, so that a traced graph does not bake them in.

#include <limits>

#include "op_api/attention/flash_attention.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

constexpr fused::Checks kSdpaChecks{"aten::scaled_dot_product_attention"};

fused::AttentionArguments plain_attention(
    const at::Tensor& query,
    const at::Tensor& key,
    const at::Tensor& value,
    const fused::OptionalTensor& atten_mask,
    bool is_causal,
    double scale,
    double keep_prob) {
  constexpr std::int64_t kNoWindow = std::numeric_limits<std::int64_t>::max();
  kSdpaChecks.floating("query", query);
  return {
      .query = query,
      .key = key,
      .value = value,
      .head_num = query.size(1),
      .input_layout = "BNSD",
      .pse = {},
      .atten_mask = is_causal ? at::Tensor() : fused::or_undefined(atten_mask),
      .scale = scale,
      .keep_prob = keep_prob,
      .pre_tockens = kNoWindow,
      .next_tockens = kNoWindow,
      .actual_seq_qlen = {},
      .actual_seq_kvlen = {},
      .sparse_mode = 0,
      .softmax_layout = "",
      .sink = {},
      .dropout_mask = {},
      .is_causal = is_causal};
}

fused::DropoutStream draw_into(const at::Tensor& words) {
  if (words.numel() == 0) {
    return {};
  }
  const auto stream = fused::DropoutStream::draw(words.device());
  torchnpu_sim::Launch launch("aclnnDropoutGenMask", words.device());
  const std::span<std::int64_t> stored = launch.write<std::int64_t>(words);
  stored[0] = stream.seed;
  stored[1] = stream.offset;
  return stream;
}

fused::DropoutStream stream_in(const at::Tensor& words) {
  kSdpaChecks.require(
      words.numel() == 2 && words.is_contiguous(), "dropout_stream must be forward's result");
  torchnpu_sim::Launch launch("aclnnDropoutGenMask", words.device());
  const std::span<const std::int64_t> stored = launch.read<std::int64_t>(words);
  return {stored[0], stored[1]};
}

} // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> _scaled_dot_product_attention(
    const at::Tensor& query,
    const at::Tensor& key,
    const at::Tensor& value,
    const fused::OptionalTensor& atten_mask,
    bool is_causal,
    double scale,
    double keep_prob) {
  const auto arguments =
      plain_attention(query, key, value, atten_mask, is_causal, scale, keep_prob);
  const fused::AttentionProblem problem(kSdpaChecks, arguments);
  const fused::AttentionResults results = fused::empty_results(problem, query);
  const at::Tensor words =
      torchnpu_sim::empty({keep_prob < 1 ? 2 : 0}, query.options().dtype(at::kLong));
  if (fused::flash_can_compute(arguments)) {
    fused::attend_by_flash(arguments, results);
  } else {
    fused::attend(kSdpaChecks, arguments, problem, draw_into(words), results);
  }
  return {results.out, results.softmax_max, results.softmax_sum, words};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> _scaled_dot_product_attention_backward(
    const at::Tensor& grad,
    const at::Tensor& query,
    const at::Tensor& key,
    const at::Tensor& value,
    const fused::OptionalTensor& atten_mask,
    bool is_causal,
    double scale,
    double keep_prob,
    const at::Tensor& out,
    const at::Tensor& softmax_max,
    const at::Tensor& softmax_sum,
    const at::Tensor& dropout_stream) {
  const auto arguments =
      plain_attention(query, key, value, atten_mask, is_causal, scale, keep_prob);
  const fused::AttentionResults saved{out, softmax_max, softmax_sum};
  fused::check_saved(kSdpaChecks, {kSdpaChecks, arguments}, saved, grad);
  if (fused::flash_can_compute(arguments)) {
    return fused::differentiate_by_flash(arguments, saved, grad);
  }
  const auto stream = keep_prob < 1 ? stream_in(dropout_stream) : fused::DropoutStream{};
  const auto [dquery, dkey, dvalue, dpse, dsink] =
      fused::differentiate(kSdpaChecks, arguments, stream, saved, grad);
  return {dquery, dkey, dvalue};
}

} // namespace op_api
