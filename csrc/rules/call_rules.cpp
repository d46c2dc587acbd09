#include "rules/call_rules.h"

#include <c10/util/StringUtil.h>

#include "rules/call_conditions.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

using facts::CallRule;
using facts::DtypeSet;

bool holds_in_this_mode(const CallRule& rule) {
  return rule.with_jit == facts::WithJit::Also ||
         (rule.with_jit == facts::WithJit::Only) == jit_compile();
}

DtypeSet dtypes_of_leading(std::size_t count, const RuleArguments& arguments) {
  DtypeSet dtypes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    dtypes |= conditions::dtypes_on_npu(arguments[i]);
  }
  return dtypes;
}

std::string text_of(const CallRule& rule, DtypeSet dtypes) {
  std::string text(rule.text);
  c10::ReplaceAll(text, "{dtype}", names_of(dtypes & -dtypes)); // the first will do
  return text;
}

} // namespace

std::span<const CallRule> facts::call_rules_of(const c10::OperatorName& op) {
  const std::span<const CallRule> table = call_rules();
  const std::string name = table_name(op);
  return std::ranges::equal_range(table, std::string_view(name), {}, &CallRule::name);
}

CallRules::CallRules(const c10::FunctionSchema& schema) {
  for (const CallRule& row : facts::call_rules_of(schema.operator_name())) {
    BoundRule rule{&row, {}};
    for (const std::string_view name : row.arguments) {
      if (const std::optional<int> position = schema.argumentIndexWithName(name)) {
        rule.positions.push_back(*position);
      }
    }
    if (rule.positions.size() < row.arguments.size()) {
      continue; // another release of torch has renamed an argument
    }
    for (const DtypeSet dtypes : row.dtypes) {
      dtypes_ |= dtypes;
    }
    rules_.push_back(std::move(rule));
  }
}

CallRules::Matches CallRules::match(
    DtypeSet operand_dtypes, c10::ArrayRef<c10::IValue> arguments) const {
  Matches matches;
  for (const auto& [row, positions] : rules_) {
    const RuleArguments named(arguments, positions);
    DtypeSet dtypes = operand_dtypes & row->dtypes[chip_family().index];
    if (dtypes != 0 && row->dtype_arguments > 0) {
      dtypes &= dtypes_of_leading(row->dtype_arguments, named);
    }
    if (dtypes != 0 && holds_in_this_mode(*row) &&
        (row->condition == nullptr || row->condition(named))) {
      matches.push_back({row->outcome, text_of(*row, dtypes), row->accepted});
    }
  }
  return matches;
}

void check_new_tensor(std::string_view op, c10::ScalarType dtype) {
  if (c10::isComplexType(dtype) && rules_apply() && jit_compile()) {
    refuse(
        op,
        names_of(facts::bit(dtype)) + " is not supported with JIT compilation",
        "Accepted after torch.npu.set_compile_mode(jit_compile=False)");
  }
}

} // namespace torchnpu_sim
