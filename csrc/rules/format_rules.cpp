#include "rules/format_rules.h"

#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>

#include "device/storage_format.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

using Values = c10::ArrayRef<c10::IValue>;

constexpr const char* kBaseFormats =
    "Accepted: base formats, which torch_npu.npu_format_cast(tensor, torch_npu.Format.ND) gives";

constinit std::atomic<std::optional<bool>> format_option{std::nullopt};

std::optional<Format> private_format_of(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_privateuseone() || !tensor.has_storage()) {
    return std::nullopt;
  }
  const std::optional<Format> format = format_of(tensor.storage());
  return format.has_value() && is_private(*format) ? format : std::nullopt;
}

bool has_private_format(const c10::IValue& value) {
  return value.isTensor()
             ? private_format_of(value.toTensor()).has_value()
             : value.isList() && std::ranges::any_of(value.toListRef(), has_private_format);
}

/// The index of the argument that has `trait`.
std::optional<std::size_t> argument_with(const c10::FunctionSchema& schema, facts::Trait trait) {
  for (std::size_t i = 0; i < schema.arguments().size(); ++i) {
    if (facts::has(schema.operator_name(), trait, schema.arguments()[i].name())) {
      return i;
    }
  }
  return std::nullopt;
}

bool is_16_bit_matrix(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kHalf || tensor.scalar_type() == at::kBFloat16;
}

/// Whether a product goes to aclnn's kernel for a FRACTAL_NZ right factor.
bool uses_nz_kernel(const c10::OperatorName& op, Values arguments, std::size_t right_index) {
  const driver::Family& family = chip_family();
  const at::Tensor& left = arguments[right_index - 1].toTensor();
  const at::Tensor& right = arguments[right_index].toTensor();
  const auto is_nz = [](const c10::IValue& value) {
    return private_format_of(value.toTensor()) == Format::FractalNz;
  };
  const bool has_float32 = left.scalar_type() == at::kFloat || right.scalar_type() == at::kFloat;
  if (has_float32 && !family.aclnn_only && facts::has(op, facts::Trait::TakesFloat32NzWeight)) {
    return false;
  }
  return family.nz_kernels && is_nz(arguments[right_index]) &&
         std::ranges::none_of(arguments.slice(0, right_index), is_nz) &&
         left.dim() == right.dim() && (right.dim() == 2 || (right.dim() == 3 && family.aclnn_only));
}

void check_product(const c10::OperatorName& op, Values arguments, std::size_t right_index) {
  // A chip differentiates products with other kernels than torch's formulas call.
  if (torch::autograd::get_current_graph_task_id() != -1 ||
      (jit_compile() && !chip_family().aclnn_only)) {
    return;
  }
  const at::Tensor& left = arguments[right_index - 1].toTensor();
  const at::Tensor& right = arguments[right_index].toTensor();
  if (!uses_nz_kernel(op, arguments, right_index)) {
    const bool is_reshaped_first = compatible_impl() && left.dim() != right.dim();
    if (chip_family().aclnn_only && !is_reshaped_first) {
      refuse(
          c10::toString(op),
          "this use of a private format is not supported",
          "Accepted: FRACTAL_NZ for the right factor only, with both of rank 2 or both of rank 3");
    }
    return;
  }
  if (!is_16_bit_matrix(right) || left.dtype() != right.dtype()) {
    refuse(
        c10::toString(op),
        c10::str(
            "multiplying ",
            names_of(facts::bit(left.scalar_type())),
            " by a FRACTAL_NZ matrix of ",
            names_of(facts::bit(right.scalar_type())),
            " is not supported"),
        "Accepted: both float16, or both bfloat16");
  }
  if (right.sym_size(-1) == 1 || right.sym_size(-2) == 1) {
    refuse(
        c10::toString(op),
        c10::str("a FRACTAL_NZ matrix of shape ", right.sym_sizes(), " is not supported"),
        "Accepted: 2 or more rows and columns, or a base format");
  }
}

bool refuses_private_formats(const c10::OperatorName& op, Values arguments) {
  if (facts::has(op, facts::Trait::BaseFormatsOnly)) {
    return true;
  }
  if (!chip_family().aclnn_only || facts::has(op, facts::Trait::NeverChecksFormats)) {
    return false;
  }
  if (facts::has(op, facts::Trait::Transfer)) { // only the way to the host is open
    return arguments.size() > 1 && !arguments[0].toTensor().is_cpu();
  }
  return facts::status_of(op) == facts::Status::Kernel;
}

} // namespace

bool allows_private_formats() {
  const driver::Family& family = chip_family();
  return !family.aclnn_only && format_option.load().value_or(family.private_formats);
}

void allow_private_formats(bool allowed) {
  format_option = allowed;
}

void check_formats(const c10::FunctionSchema& schema, Values arguments) {
  const auto* operand = std::ranges::find_if(arguments, has_private_format);
  if (operand == arguments.end() || !rules_apply()) {
    return;
  }
  const c10::OperatorName& op = schema.operator_name();
  if (const auto right = argument_with(schema, facts::Trait::TakesNzWeight)) {
    check_product(op, arguments, *right);
  } else if (refuses_private_formats(op, arguments)) {
    const std::string& name = schema.arguments()[operand - arguments.begin()].name();
    refuse(
        c10::toString(op),
        c10::str("a private (internal) format for '", name, "' is not supported"),
        kBaseFormats);
  }
}

void pass_on_formats(const c10::FunctionSchema& schema, Values arguments, Values results) {
  if (!facts::has(schema.operator_name(), facts::Trait::GradientKeepsFormat) ||
      !allows_private_formats() || compatible_impl() || !follows_a_real_chip()) {
    return;
  }
  const auto argument = [&](const char* name) -> const c10::IValue& {
    return arguments[schema.argumentIndexWithName(name).value()];
  };
  const at::Tensor& weight = argument("weight").toTensor();
  const at::Tensor& gradient = results[1].toTensor();
  const std::optional<Format> format = private_format_of(weight);
  if (format.has_value() && gradient.defined() && weight.dim() == 4 &&
      argument("groups").toInt() == 1 && !argument("transposed").toBool()) {
    set_format(gradient.storage(), *format);
  }
}

} // namespace torchnpu_sim
