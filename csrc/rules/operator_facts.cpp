#include "rules/operator_facts.h"

#include <ranges>

namespace torchnpu_sim::facts {

std::optional<std::string_view> aten_name(const c10::OperatorName& op) {
  constexpr std::string_view kAten = "aten::";
  if (!op.name.starts_with(kAten)) {
    return std::nullopt;
  }
  return std::string_view(op.name).substr(kAten.size());
}

std::string table_name(const c10::OperatorName& op) {
  std::string name(aten_name(op).value_or(""));
  if (!op.overload_name.empty()) {
    name.append(".").append(op.overload_name);
  }
  return name;
}

std::optional<Status> status_of(const c10::OperatorName& op) {
  const Overload* row = find(overloads(), table_name(op));
  return row != nullptr ? std::optional(row->status) : std::nullopt;
}

const DtypeRow* dtype_row_of(const c10::OperatorName& op) {
  const std::string_view name = aten_name(op).value_or("");
  const DtypeRow* row = find(dtype_rows(), name);
  if (row == nullptr && name.ends_with('_')) {
    row = find(dtype_rows(), name.substr(0, name.size() - 1));
  }
  return row;
}

namespace {

auto trait_rows_of(const c10::OperatorName& op) {
  const std::string_view overload =
      op.overload_name.empty() ? std::string_view("default") : op.overload_name;
  return std::ranges::equal_range(
             trait_rows(), aten_name(op).value_or(op.name), {}, &TraitRow::name) |
         std::views::filter([overload](const TraitRow& row) {
           return row.overload.empty() || row.overload == overload;
         });
}

} // namespace

bool has(const c10::OperatorName& op, Trait trait, std::string_view argument) {
  return std::ranges::any_of(trait_rows_of(op), [&](const TraitRow& row) {
    return row.trait == trait && (argument.empty() || row.argument == argument);
  });
}

TraitSet traits_of(const c10::OperatorName& op) {
  TraitSet traits;
  for (const TraitRow& row : trait_rows_of(op)) {
    traits.add(row.trait);
  }
  return traits;
}

} // namespace torchnpu_sim::facts
