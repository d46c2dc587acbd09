// The rules that depend on a call's arguments. yaml/call_rules.yaml holds and explains them.
#pragma once

#include <ATen/core/function_schema.h>
#include <c10/util/SmallVector.h>

#include <string>
#include <vector>

#include "rules/operator_facts.h"

namespace torchnpu_sim {

/// Some of a call's arguments, in the order in which a rule names them.
class RuleArguments {
 public:
  RuleArguments(c10::ArrayRef<c10::IValue> all, c10::ArrayRef<std::size_t> positions)
      : all_(all), positions_(positions) {}

  const c10::IValue& operator[](std::size_t index) const { return all_[positions_[index]]; }

 private:
  c10::ArrayRef<c10::IValue> all_;
  c10::ArrayRef<std::size_t> positions_;
};

namespace facts {

enum class Outcome : std::uint8_t { Fallback, Refusal, Divergence, AiCpu, HostWait };
/// Whether a rule holds while JIT compilation is on.
enum class WithJit : std::uint8_t { Never, Also, Only };

struct CallRule {
  std::string_view name; // "std.correction", which may have several rows
  Outcome outcome;
  WithJit with_jit;
  std::array<DtypeSet, kMostFamilies> dtypes; // that set the rule off, by Family::index
  std::vector<std::string_view> arguments;
  std::size_t dtype_arguments; // `dtypes` is of this many leading arguments, or of all operands
  bool (*condition)(const RuleArguments&); // may be null
  std::string_view text;
  std::string_view accepted;
};

std::span<const CallRule> call_rules();
/// The rules of one overload.
std::span<const CallRule> call_rules_of(const c10::OperatorName& op);

} // namespace facts

/// The rules of one overload, bound to the positions of its arguments.
class CallRules {
 public:
  struct Match {
    facts::Outcome outcome;
    std::string text;
    std::string_view accepted;
  };
  using Matches = std::vector<Match>;

  CallRules() = default;
  explicit CallRules(const c10::FunctionSchema& schema);

  /// The cheap test, by which most calls skip `match`.
  bool may_match(facts::DtypeSet operand_dtypes) const { return (operand_dtypes & dtypes_) != 0; }
  /// The rules that hold for a call on the selected chip, in the order of their outcomes.
  Matches match(facts::DtypeSet operand_dtypes, c10::ArrayRef<c10::IValue> arguments) const;

 private:
  struct BoundRule {
    const facts::CallRule* row;
    std::vector<std::size_t> positions;
  };

  facts::DtypeSet dtypes_ = 0; // that set off any rule on any chip
  std::vector<BoundRule> rules_;
};

/// Refuses to allocate a tensor of a dtype that the chip cannot hold in its present mode.
void check_new_tensor(std::string_view op, c10::ScalarType dtype);

} // namespace torchnpu_sim
