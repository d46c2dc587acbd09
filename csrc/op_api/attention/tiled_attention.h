// out = dropout(softmax(scale * (q k^T + pse))) v, computed a tile of queries at a time.
#pragma once

#include <tuple>

#include "op_api/attention/attention_scores.h"

namespace op_api::fused {

/// What forward returns and backward needs. A weight is exp(logit - softmax_max) / softmax_sum.
struct AttentionResults {
  at::Tensor out;
  at::Tensor softmax_max;
  at::Tensor softmax_sum;
};

/// Of query, key, value, pse and sink.
using AttentionGradients = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor>;

AttentionResults empty_results(const AttentionProblem& problem, const at::Tensor& query);

/// Throws unless what a backward operator was given has the shapes of forward's results.
void check_saved(
    Checks check,
    const AttentionProblem& problem,
    const AttentionResults& saved,
    const at::Tensor& dy);

/// Fills `results`, and returns whether the mask keeps scores outside the windows.
bool attend(
    Checks check,
    const AttentionArguments& arguments,
    const AttentionProblem& problem,
    DropoutStream stream,
    const AttentionResults& results);

/// Trusts `saved` rather than normalising anew: ring attention passes the results of all ranks.
AttentionGradients differentiate(
    Checks check,
    const AttentionArguments& arguments,
    DropoutStream stream,
    const AttentionResults& saved,
    const at::Tensor& dy);

} // namespace op_api::fused
