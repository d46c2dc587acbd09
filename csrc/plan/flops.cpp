#include "plan/flops.h"

#include <unordered_map>

#include "plan/roles.h"

namespace torchnpu_sim::plan {
namespace {

double elements(const c10::IValue& tensor) {
  return static_cast<double>(tensor.toTensor().numel());
}

double product(const c10::IValue& left, const c10::IValue& right) {
  const at::Tensor& matrix = right.toTensor();
  return 2 * elements(left) * static_cast<double>(matrix.dim() > 1 ? matrix.size(-1) : 1);
}

template <std::size_t kLeft>
double product_at(const Call& call, const Stack& /*results*/) {
  return product(call.arguments[kLeft], call.arguments[kLeft + 1]);
}

double grouped_product(const Call& call, const Stack& /*results*/) {
  const Arguments weights = call.arguments[1].toListRef();
  double total = 0;
  for (std::size_t i = 0; const c10::IValue& input : call.arguments[0].toListRef()) {
    total += product(input, weights[std::min(i++, weights.size() - 1)]);
  }
  return total;
}

double convolution_of(const Call& call, const c10::IValue& output) {
  const at::Tensor& weight = argument_named(call, "weight")->toTensor();
  const bool is_transposed = argument_named(call, "transposed")->toBool();
  const auto taps = static_cast<double>(c10::multiply_integers(weight.sizes().slice(1)));
  return 2 * taps * elements(is_transposed ? *argument_named(call, "input") : output);
}

double convolution(const Call& call, const Stack& results) {
  return convolution_of(call, results[0]);
}

double convolution_backward(const Call& call, const Stack& /*results*/) {
  const Arguments wanted = argument_named(call, "output_mask")->toListRef();
  return convolution_of(call, call.arguments[0]) * (wanted[0].toBool() + wanted[1].toBool());
}

/// The lengths of the sequences of keys, or their ends if they are packed. There may be none.
Arguments key_sequences(const Call& call) {
  for (const char* name : {"actual_seq_kvlen", "actual_seq_lengths_kv", "actual_seq_lengths"}) {
    if (const c10::IValue* given = argument_named(call, name)) {
      return given->isList() ? given->toListRef() : Arguments();
    }
  }
  return {};
}

/// How many keys each query meets. Packed or paged sequences count as equally long.
double key_length(const Call& call) {
  const Arguments sequences = key_sequences(call);
  const auto count = static_cast<double>(std::max<std::size_t>(sequences.size(), 1));
  if (const c10::IValue* pages = argument_named(call, "block_table"); pages && pages->isTensor()) {
    double total = 0;
    for (const c10::IValue& length : sequences) {
      total += static_cast<double>(length.toInt());
    }
    return total / count;
  }
  const at::Tensor& key = argument_named(call, "key")->toTensor();
  const c10::IValue* named = argument_named(call, "input_layout");
  const std::string_view layout = named != nullptr ? named->toStringView() : "BNSD";
  if (const std::size_t axis = layout.find_first_of("Ss"); axis != std::string_view::npos) {
    return static_cast<double>(key.size(static_cast<std::int64_t>(axis)));
  }
  return static_cast<double>(key.size(layout.starts_with("NT") ? 1 : 0)) / count;
}

/// Forward has two products. Backward repeats the first, and has four of its own.
template <int kProducts>
double attention(const Call& call, const Stack& /*results*/) {
  return kProducts * 2 * elements(*argument_named(call, "query")) * key_length(call);
}

} // namespace

double flops_of(const Call& call, const Stack& results) {
  static const std::unordered_map<std::string_view, double (*)(const Call&, const Stack&)> formulas{
      {"aten::mm", product_at<0>},
      {"aten::bmm", product_at<0>},
      {"aten::mv", product_at<0>},
      {"aten::dot", product_at<0>},
      {"aten::_int_mm", product_at<0>},
      {"aten::_scaled_mm", product_at<0>},
      {"aten::_grouped_mm", product_at<0>},
      {"aten::addmm", product_at<1>},
      {"aten::addmm_", product_at<1>},
      {"aten::addmv", product_at<1>},
      {"aten::addbmm", product_at<1>},
      {"aten::baddbmm", product_at<1>},
      {"aten::convolution", convolution},
      {"aten::convolution_backward", convolution_backward},
      {"aten::_scaled_dot_product_flash_attention_for_cpu", attention<2>},
      {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", attention<5>},
      {"npu::_scaled_dot_product_attention", attention<2>},
      {"npu::_scaled_dot_product_attention_backward", attention<5>},
      {"npu::npu_fusion_attention", attention<2>},
      {"npu::npu_fusion_attention_grad", attention<5>},
      {"npu::npu_prompt_flash_attention", attention<2>},
      {"npu::npu_incre_flash_attention", attention<2>},
      {"npu::npu_fused_infer_attention_score", attention<2>},
      {"npu::npu_fused_infer_attention_score_v2", attention<2>},
      {"npu::npu_grouped_matmul", grouped_product},
      {"npu::npu_quant_matmul", product_at<0>},
      {"npu::npu_weight_quant_batchmatmul", product_at<0>},
  };
  const auto formula = formulas.find(call.op.operator_name().name);
  const bool has_sizes = !call.operand_keys.has(c10::DispatchKey::NestedTensor);
  return formula != formulas.end() && has_sizes ? formula->second(call, results) : 0;
}

} // namespace torchnpu_sim::plan
