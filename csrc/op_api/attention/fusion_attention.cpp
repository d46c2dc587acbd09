// out = dropout(softmax(scale * (q k^T + pse))) v, computed a tile of queries at a time.

#include <limits>

#include "driver/driver.h"
#include "op_api/attention/attention_scores.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

using at::Tensor;
using fused::AttentionArguments;
using fused::AttentionProblem;
using fused::AttentionScores;
using fused::by_group;
using fused::DropoutStream;
using fused::OptionalTensor;
using fused::or_undefined;
using fused::Slab;
using fused::Tile;
using fused::widened;
using Gradients = std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor>;

// The softmax_max of a row that sees no key. It is finite, so that subtracting it gives no NaN.
constexpr double kNoMaximum = std::numeric_limits<float>::lowest();

/// What forward returns and backward needs.
struct Results {
  Tensor out;
  Tensor softmax_max;
  Tensor softmax_sum;
};

/// A row that sees no key sums to 0, and its weights must stay 0.
Tensor divisor(const Tensor& sum) {
  return sum.masked_fill(sum.eq(0), 1);
}

/// The slab's part of a tensor with a value per head, as [heads, 1, 1].
Tensor per_head(const Tensor& tensor, const Slab& slab) {
  return slab.heads.of(tensor, 0).view({-1, 1, 1});
}

/// Adds left^T right, summed over the query heads of each key head, to `sum`.
void accumulate_by_group(const Tensor& sum, const Tensor& left, const Tensor& right) {
  const auto grouped = [&](const Tensor& tensor) {
    return tensor.reshape(
        {sum.size(0), tensor.size(0) / sum.size(0) * tensor.size(1), tensor.size(2)});
  };
  sum.baddbmm_(grouped(left).mT(), grouped(right));
}

/// Returns whether the mask keeps scores outside the windows.
bool attend(
    fused::Checks check,
    const AttentionArguments& arguments,
    const AttentionProblem& problem,
    DropoutStream stream,
    const Results& results) {
  torchnpu_sim::Launch launch("aclnnFlashAttentionScore", arguments.query.device());
  const AttentionScores scores(check, arguments, problem, stream, launch);
  const Tensor query = launch.input(arguments.query);
  const Tensor key = launch.input(arguments.key);
  const Tensor value = launch.input(arguments.value);
  const Tensor sink = arguments.sink.defined() ? launch.input(arguments.sink) : Tensor();
  // In TND, the rows after the last sequence keep these zeros.
  const Tensor out = launch.output(results.out).zero_();
  const Tensor softmax_max = launch.output(results.softmax_max).zero_();
  const Tensor softmax_sum = launch.output(results.softmax_sum).zero_();

  bool exceeds_window = false;
  problem.for_each_slab([&](const Slab& slab) {
    const Tensor q = problem.queries_of(query, slab);
    const Tensor k = widened(problem.keys_of(key, slab));
    const Tensor v = widened(problem.keys_of(value, slab));
    for (const Tile& tile : AttentionProblem::tiles_of(slab)) {
      const auto& [rows, keys] = tile;
      const Tensor weights = scores.logits(slab, tile, widened(rows.of(q, 1)), keys.of(k, 1));
      Tensor max = keys.size > 0 ? weights.amax(2, /*keepdim=*/true).clamp_min_(kNoMaximum)
                                 : weights.new_full({slab.heads.size, rows.size, 1}, kNoMaximum);
      if (sink.defined()) {
        max = max.maximum(per_head(sink, slab));
      }
      const Tensor sum = weights.sub_(max).exp_().sum(2, /*keepdim=*/true);
      if (sink.defined()) {
        sum.add_(per_head(sink, slab).sub(max).exp_());
      }
      if (scores.has_dropout()) {
        weights.mul_(scores.dropout_factors(slab, tile, weights));
      }
      rows.of(problem.queries_of(out, slab), 1)
          .copy_(by_group(weights, keys.of(v, 1)).div_(divisor(sum)));
      rows.of(problem.statistics_of(softmax_max, slab), 1).copy_(max);
      rows.of(problem.statistics_of(softmax_sum, slab), 1).copy_(sum);
      exceeds_window = exceeds_window || scores.mask_exceeds_window(slab, tile);
    }
  });
  return exceeds_window;
}

/// Trusts `saved` rather than normalising anew: ring attention passes the results of all ranks.
Gradients differentiate(
    const AttentionArguments& arguments,
    DropoutStream stream,
    const Results& saved,
    const Tensor& dy) {
  const fused::Checks check{"npu::npu_fusion_attention_grad"};
  const AttentionProblem problem(check, arguments);
  check.floating("dy", dy, problem.output_sizes());
  check.same_dtype("dy", dy, arguments.query);
  check.floating("attention_in", saved.out, problem.output_sizes());
  check.floating("softmax_max", saved.softmax_max, problem.statistics_sizes());
  check.floating("softmax_sum", saved.softmax_sum, problem.statistics_sizes());
  const at::ScalarType wide = fused::wide_dtype(dy);
  Gradients gradients{
      fused::empty_like(arguments.query),
      fused::empty_like(arguments.key),
      fused::empty_like(arguments.value),
      fused::empty_gradient(arguments.pse, dy),
      arguments.sink.defined() ? fused::empty_like(arguments.sink)
                               : torchnpu_sim::empty({0}, dy.options().dtype(wide))};

  torchnpu_sim::Launch launch("aclnnFlashAttentionScoreGrad", dy.device());
  const AttentionScores scores(check, arguments, problem, stream, launch);
  const Tensor query = launch.input(arguments.query);
  const Tensor key = launch.input(arguments.key);
  const Tensor value = launch.input(arguments.value);
  const Tensor sink = arguments.sink.defined() ? launch.input(arguments.sink) : Tensor();
  const Tensor out = launch.input(saved.out);
  const Tensor dout = launch.input(dy);
  const Tensor softmax_max = launch.input(saved.softmax_max).contiguous();
  const Tensor softmax_sum = launch.input(saved.softmax_sum).contiguous();
  const Tensor dquery = launch.output(std::get<0>(gradients)).zero_();
  const Tensor dkey = launch.output(std::get<1>(gradients)).zero_();
  const Tensor dvalue = launch.output(std::get<2>(gradients)).zero_();
  const Tensor dpse = launch.output(std::get<3>(gradients)).zero_();
  const Tensor dsink = launch.output(std::get<4>(gradients)).zero_();
  const Tensor wide_dpse = widened(dpse);

  problem.for_each_slab([&](const Slab& slab) {
    const Tensor k = widened(problem.keys_of(key, slab));
    const Tensor v = widened(problem.keys_of(value, slab));
    const Tensor dk = k.new_zeros(k.sizes());
    const Tensor dv = v.new_zeros(v.sizes());
    for (const Tile& tile : AttentionProblem::tiles_of(slab)) {
      const auto rows_of = [&](const Tensor& tensor) {
        return tile.rows.of(problem.queries_of(tensor, slab), 1);
      };
      const auto statistic = [&](const Tensor& tensor) {
        return tile.rows.of(problem.statistics_of(tensor, slab), 1).narrow(2, 0, 1);
      };
      const fused::Range keys = tile.keys;
      const Tensor q = widened(rows_of(query));
      const Tensor grad = widened(rows_of(dout));
      const Tensor max = statistic(softmax_max);
      const Tensor sum = divisor(statistic(softmax_sum));
      const Tensor weights = scores.logits(slab, tile, q, keys.of(k, 1)).sub_(max).exp_().div_(sum);
      const Tensor dscores = by_group(grad, keys.of(v, 1).mT());
      Tensor kept = weights;
      if (scores.has_dropout()) {
        kept = scores.dropout_factors(slab, tile, weights);
        dscores.mul_(kept);
        kept.mul_(weights);
      }
      accumulate_by_group(keys.of(dv, 1), kept, grad);

      // Softmax's backward subtracts the weighted mean of a row's gradients, which is grad . out.
      const Tensor mean = grad.mul(rows_of(out)).sum(2, /*keepdim=*/true);
      dscores.sub_(mean).mul_(weights).mul_(arguments.scale);
      rows_of(dquery).copy_(by_group(dscores, keys.of(k, 1)));
      accumulate_by_group(keys.of(dk, 1), dscores, q);
      if (arguments.pse.defined()) {
        const Tensor part = fused::scores_of(wide_dpse, slab, tile);
        part.add_(dscores.sum_to_size(part.sizes()));
      }
      if (sink.defined()) {
        const Tensor share = per_head(sink, slab).sub(max).exp_().div_(sum);
        per_head(dsink, slab).sub_(share.mul_(mean).sum(1, /*keepdim=*/true));
      }
    }
    problem.keys_of(dkey, slab).copy_(dk);
    problem.keys_of(dvalue, slab).copy_(dv);
  });
  dpse.copy_(wide_dpse);
  return gradients;
}

} // namespace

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
  const at::TensorOptions wide = query.options().dtype(fused::wide_dtype(query));
  const Results results{
      torchnpu_sim::empty(problem.output_sizes(), query.options()),
      torchnpu_sim::empty(problem.statistics_sizes(), wide),
      torchnpu_sim::empty(problem.statistics_sizes(), wide)};
  const bool draws = keep_prob < 1 && !arguments.dropout_mask.defined();
  const DropoutStream stream =
      draws ? DropoutStream::draw(query.device()) : DropoutStream{seed, offset};

  const bool exceeds_window = attend(check, arguments, problem, stream, results);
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

Gradients npu_fusion_attention_grad(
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
  return differentiate(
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

// Note [Dropout in a traced graph]
// Forward hands its dropout to backward as two ints, which a tracer bakes in as constants. So a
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
  const DropoutStream stream = DropoutStream::draw(query.device());

  torchnpu_sim::Launch launch("aclnnDropoutGenMask", query.device());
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
  return mask;
}

Gradients _npu_fusion_attention_grad_with_mask(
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
  return differentiate(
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
