#include "op_api/attention/flash_attention.h"

#include <ATen/Parallel.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu_backward.h>

#include <algorithm>
#include <limits>

namespace op_api::fused {
namespace {

constexpr double kElementsPerThread = 1U << 21U;

/// Some samples and key heads, with their query heads.
struct Part {
  Range samples;
  Range kv_heads;
  std::int64_t all_kv_heads;

  /// For any [B, N, ...] tensor of the call. A mask may broadcast over either axis.
  at::Tensor of(const at::Tensor& tensor) const {
    const at::Tensor rows = tensor.size(0) == 1 ? tensor : samples.of(tensor, 0);
    const std::int64_t group = tensor.size(1) / all_kv_heads;
    return tensor.size(1) == 1 ? rows
                               : rows.narrow(1, kv_heads.begin * group, kv_heads.size * group);
  }

  /// The same as the kernel takes it: wide, and dense along the last axis.
  at::Tensor operand(const at::Tensor& tensor) const {
    const at::Tensor wide = widened(of(tensor));
    return wide.stride(-1) == 1 ? wide : wide.clone(at::MemoryFormat::Contiguous);
  }

  /// What a mask of dropped scores adds to them.
  OptionalTensor bias(const at::Tensor& mask, const at::Tensor& query) const {
    if (!mask.defined()) {
      return std::nullopt;
    }
    const at::Tensor dropped = of(mask.dim() == 2 ? mask.unsqueeze(0).unsqueeze(0) : mask);
    return dropped.new_zeros(dropped.sizes(), wide_dtype(query))
        .masked_fill_(dropped.to(at::kBool), -std::numeric_limits<double>::infinity());
  }
};

void for_each_part(
    const AttentionArguments& arguments, c10::function_ref<void(const Part&)> visit) {
  const auto size = [](const at::Tensor& tensor) {
    return tensor.defined() ? static_cast<double>(tensor.numel()) : 0;
  };
  const std::int64_t batch = arguments.key.size(0);
  const std::int64_t heads = arguments.key.size(1);
  const std::int64_t threads = at::get_num_threads();
  const double elements =
      2 * (size(arguments.query) + size(arguments.key)) + size(arguments.atten_mask);
  const double share = std::min(kElementsPerThread * static_cast<double>(threads) / elements, 1.0);
  // Backward gives each thread whole heads.
  const std::int64_t fitting =
      std::max(static_cast<std::int64_t>(share * static_cast<double>(batch * heads)), threads);
  const std::int64_t samples = std::max<std::int64_t>(fitting / heads, 1);
  for (std::int64_t sample = 0; sample < batch; sample += samples) {
    for (std::int64_t head = 0; head < heads; head += fitting) {
      visit(
          {{sample, std::min(samples, batch - sample)},
           {head, std::min(fitting, heads - head)},
           heads});
    }
  }
}

at::Tensor mask_through(torchnpu_sim::Launch& launch, const AttentionArguments& arguments) {
  return arguments.atten_mask.defined() ? launch.input(arguments.atten_mask) : at::Tensor();
}

} // namespace

bool flash_can_compute(const AttentionArguments& arguments) {
  return arguments.keep_prob == 1 && arguments.value.size(-1) == arguments.key.size(-1) &&
         arguments.query.numel() > 0 && arguments.key.numel() > 0;
}

void attend_by_flash(const AttentionArguments& arguments, const AttentionResults& results) {
  torchnpu_sim::Launch launch("aclnnFlashAttentionScore", arguments.query.device());
  const at::Tensor query = launch.input(arguments.query);
  const at::Tensor key = launch.input(arguments.key);
  const at::Tensor value = launch.input(arguments.value);
  const at::Tensor mask = mask_through(launch, arguments);
  const at::Tensor out = launch.output(results.out);
  const at::Tensor softmax_max = launch.output(results.softmax_max);
  launch.output(results.softmax_sum).fill_(1);
  for_each_part(arguments, [&](const Part& part) {
    const auto [values, logsumexp] = at::_scaled_dot_product_flash_attention_for_cpu(
        part.operand(query),
        part.operand(key),
        part.operand(value),
        /*dropout_p=*/0,
        arguments.is_causal,
        part.bias(mask, query),
        arguments.scale);
    part.of(out).copy_(values);
    part.of(softmax_max).copy_(logsumexp.unsqueeze(-1));
  });
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> differentiate_by_flash(
    const AttentionArguments& arguments, const AttentionResults& saved, const at::Tensor& dy) {
  std::tuple gradients{
      fused::empty_like(arguments.query),
      fused::empty_like(arguments.key),
      fused::empty_like(arguments.value)};

  torchnpu_sim::Launch launch("aclnnFlashAttentionScoreGrad", dy.device());
  const at::Tensor query = launch.input(arguments.query);
  const at::Tensor key = launch.input(arguments.key);
  const at::Tensor value = launch.input(arguments.value);
  const at::Tensor mask = mask_through(launch, arguments);
  const at::Tensor out = launch.input(saved.out);
  const at::Tensor dout = launch.input(dy);
  const at::Tensor logsumexp = launch.input(saved.softmax_max).select(-1, 0);
  const at::Tensor dquery = launch.output(std::get<0>(gradients));
  const at::Tensor dkey = launch.output(std::get<1>(gradients));
  const at::Tensor dvalue = launch.output(std::get<2>(gradients));
  for_each_part(arguments, [&](const Part& part) {
    const auto [dq, dk, dv] = at::_scaled_dot_product_flash_attention_for_cpu_backward(
        part.operand(dout),
        part.operand(query),
        part.operand(key),
        part.operand(value),
        part.operand(out),
        part.operand(logsumexp),
        /*dropout_p=*/0,
        arguments.is_causal,
        part.bias(mask, query),
        arguments.scale);
    part.of(dquery).copy_(dq);
    part.of(dkey).copy_(dk);
    part.of(dvalue).copy_(dv);
  });
  return gradients;
}

} // namespace op_api::fused
