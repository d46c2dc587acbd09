// Plain BNSD attention by the CPU's flash kernel, which is quicker than the tiles but knows no
// dropout. The float32 copies are made some heads at a time, to bound their size.
#pragma once

#include "op_api/attention/tiled_attention.h"

namespace op_api::fused {

/// For BNSD arguments that have been checked, and have no pse, sink or compressed mask.
bool flash_can_compute(const AttentionArguments& arguments);

/// The statistics that it gives are the log of each row's sum as softmax_max, and 1 as softmax_sum.
void attend_by_flash(const AttentionArguments& arguments, const AttentionResults& results);

/// The gradients of query, key and value, for results of `attend_by_flash`.
std::tuple<at::Tensor, at::Tensor, at::Tensor> differentiate_by_flash(
    const AttentionArguments& arguments, const AttentionResults& saved, const at::Tensor& dy);

} // namespace op_api::fused
