#include "rules/operator_rules.h"

#include <c10/util/StringUtil.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

#include "device/synchronize.h"
#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {
namespace {

using facts::Outcome;
using facts::Status;
using Treatment = OperatorRules::Treatment;

Treatment treatment_of(const c10::OperatorName& name, TensorKind kind, bool handwritten) {
  const std::optional<Status> status = facts::status_of(name);
  if (handwritten) {
    const bool on_chip = status == Status::Kernel || !facts::aten_name(name).has_value();
    return on_chip ? Treatment::Kernel : Treatment::Exempt;
  }
  if (status == Status::Exempt) {
    return Treatment::Exempt;
  }
  if (kind == TensorKind::Nested) {
    return Treatment::NoNestedKernel;
  }
  if (!status.has_value()) {
    return facts::aten_name(name).has_value() ? Treatment::Unlisted : Treatment::Fallback;
  }
  switch (*status) {
    case Status::Delegate:
      return Treatment::Delegate;
    case Status::Fallback:
      return Treatment::Fallback;
    case Status::Unsupported:
      return Treatment::Unsupported;
    default:
      return Treatment::Kernel;
  }
}

/// Null for a treatment that is not reported.
const char* fallback_reason_of(Treatment treatment) {
  switch (treatment) {
    case Treatment::Fallback:
      return "has no NPU kernel, so a chip would fall back to the CPU";
    case Treatment::Unsupported:
      return "has no NPU kernel for these tensors, so a chip would raise an error";
    case Treatment::NoNestedKernel:
      return "has no NPU kernel for nested tensors, so a chip would raise an error";
    default:
      return nullptr;
  }
}

/// Whether autograd is running a formula of torch's in place of which a chip has a kernel.
bool is_in_a_replaced_formula() {
  const auto node = torch::autograd::get_current_node();
  return node && std::ranges::any_of(facts::trait_rows(), [name = node->name()](const auto& row) {
           return row.trait == facts::Trait::HasOwnBackward && row.argument == name;
         });
}

bool lists(const facts::SupportRow* row, const driver::Family& family) {
  return row == nullptr || (row->families >> static_cast<unsigned>(family.index) & 1U) != 0;
}

void check_family(std::string_view op, const facts::SupportRow* row) {
  if (lists(row, chip_family())) {
    return;
  }
  std::string products;
  for (const driver::Family& other : driver::all_families()) {
    if (lists(row, other)) {
      products += c10::str(products.empty() ? "" : ", ", other.product, " (", other.name, ")");
    }
  }
  refuse(op, "this operator is not supported", "It runs on: " + products);
}

} // namespace

OperatorRules::OperatorRules(const c10::FunctionSchema& schema, TensorKind kind, bool handwritten)
    : name_(c10::toString(schema.operator_name())),
      treatment_(treatment_of(schema.operator_name(), kind, handwritten)),
      fallback_reason_(fallback_reason_of(treatment_)),
      support_(facts::find(facts::support_rows(), schema.name())) {
  if (kind != TensorKind::Dense || fallback_reason_ != nullptr) {
    return;
  }
  call_rules_ = CallRules(schema);
  if (treatment_ != Treatment::Exempt) {
    dtypes_ = facts::dtype_row_of(schema.operator_name());
  }
}

bool OperatorRules::runs_on(const driver::Family& family) const {
  return !family.limited || lists(support_, family);
}

bool OperatorRules::check(const Operands& operands, c10::ArrayRef<c10::IValue> arguments) const {
  if (!rules_apply() ||
      ((operands.dtypes & facts::bit(c10::kDouble)) != 0 && is_in_a_replaced_formula())) {
    return false;
  }
  if (fallback_reason_ != nullptr) {
    return report_fallback(fallback_reason_);
  }
  if (!call_rules_.may_match(operands.dtypes)) {
    check_limits(operands);
    return false;
  }
  const CallRules::Matches matches = call_rules_.match(operands.dtypes, arguments);
  if (matches.empty() || matches.front().outcome != Outcome::Fallback) {
    check_limits(operands);
  }
  return apply(matches);
}

bool OperatorRules::check_arguments(
    const Operands& operands, c10::ArrayRef<c10::IValue> arguments) const {
  // A delegate shares its rules with the overload that it calls.
  return treatment_ != Treatment::Delegate && call_rules_.may_match(operands.dtypes) &&
         rules_apply() && apply(call_rules_.match(operands.dtypes, arguments));
}

void OperatorRules::check_limits(const Operands& operands) const {
  check_family(name_, support_);
  check_kernel_limits(name_, operands);
  if (dtypes_ != nullptr) {
    const facts::DtypeSet accepted = dtypes_->accepted[chip_family().index];
    if ((operands.first_dtype & ~accepted) != 0 && !jit_compile()) {
      refuse(
          name_,
          c10::str(names_of(operands.first_dtype), " is not supported by ", dtypes_->aclnn),
          "Accepted dtypes: " + names_of(accepted));
    }
  }
}

bool OperatorRules::apply(const CallRules::Matches& matches) const {
  bool host_waits = false;
  for (const auto& [outcome, text, accepted] : matches) {
    switch (outcome) {
      case Outcome::Fallback:
        return report_fallback(text + ", so a chip would fall back to the CPU");
      case Outcome::Refusal:
        refuse(name_, text, std::string(accepted));
      case Outcome::Divergence:
        report_divergence(name_, text);
        break;
      case Outcome::AiCpu:
        report(driver::FindingKind::AiCpu, name_, text);
        break;
      case Outcome::HostWait:
        report_synchronization(name_, text);
        host_waits = true;
    }
  }
  return host_waits;
}

bool OperatorRules::report_fallback(std::string_view reason) const {
  // In backward a nested operator only adds up gradients, or follows one that has been reported.
  if (treatment_ == Treatment::NoNestedKernel &&
      torch::autograd::get_current_graph_task_id() != -1) {
    return false;
  }
  driver::record_finding(driver::FindingKind::Fallback, name_, reason);
  const driver::Settings& settings = driver::Driver::get().settings();
  const auto message = [&] {
    return c10::str(name_, " ", reason, " (", settings.chip->name, ").");
  };
  TORCH_CHECK(
      !settings.strict,
      message(),
      " Strict mode (--strict, TORCH_NPU_FALLBACK_CPU_DISABLE=1) forbids CPU fallbacks; with "
      "TORCHNPU_SIM_CHIP=ideal there are none.");
  if (!warned_) {
    warn_once(warned_, message());
  }
  return true;
}

void check_supported(std::string_view name) {
  if (rules_apply()) {
    check_family(name, facts::find(facts::support_rows(), name));
  }
}

} // namespace torchnpu_sim
