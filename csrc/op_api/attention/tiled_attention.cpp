#include "op_api/attention/tiled_attention.h"

#include <limits>

namespace op_api::fused {
namespace {

using at::Tensor;

// The softmax_max of a row that sees no key. It is finite, so that subtracting it gives no NaN.
constexpr double kNoMaximum = std::numeric_limits<float>::lowest();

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

} // namespace

AttentionResults empty_results(const AttentionProblem& problem, const Tensor& query) {
  const at::TensorOptions wide = query.options().dtype(wide_dtype(query));
  return {
      torchnpu_sim::empty(problem.output_sizes(), query.options()),
      torchnpu_sim::empty(problem.statistics_sizes(), wide),
      torchnpu_sim::empty(problem.statistics_sizes(), wide)};
}

void check_saved(
    Checks check,
    const AttentionProblem& problem,
    const AttentionResults& saved,
    const Tensor& dy) {
  check.floating("dy", dy, problem.output_sizes());
  check.floating("attention_in", saved.out, problem.output_sizes());
  check.floating("softmax_max", saved.softmax_max, problem.statistics_sizes());
  check.floating("softmax_sum", saved.softmax_sum, problem.statistics_sizes());
}

bool attend(
    Checks check,
    const AttentionArguments& arguments,
    const AttentionProblem& problem,
    DropoutStream stream,
    const AttentionResults& results) {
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

AttentionGradients differentiate(
    Checks check,
    const AttentionArguments& arguments,
    DropoutStream stream,
    const AttentionResults& saved,
    const Tensor& dy) {
  const AttentionProblem problem(check, arguments);
  check_saved(check, problem, saved, dy);
  check.same_dtype("dy", dy, arguments.query);
  const at::ScalarType wide = wide_dtype(dy);
  AttentionGradients gradients{
      fused::empty_like(arguments.query),
      fused::empty_like(arguments.key),
      fused::empty_like(arguments.value),
      empty_gradient(arguments.pse, dy),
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
      const Range keys = tile.keys;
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
        const Tensor part = scores_of(wide_dpse, slab, tile);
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

} // namespace op_api::fused
