#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rules/chip_rules.h"

namespace torchnpu_sim {

/// What a launch must know about an operator, read once from its schema and the tables.
struct OperatorPlan {
  struct Argument {
    enum class Kind : std::uint8_t {
      Other,
      Tensors,
      Device,
      Dtype,
      Generator,
      MemoryFormat,
      PinMemory
    };

    std::string name;
    Kind kind = Kind::Other;
    bool written = false;
    bool written_in_training = false; // although the schema does not say so
    bool may_be_on_cpu = false;
  };

  /// When a chip must read results back before the call can return.
  enum class HostWait : std::uint8_t { Never, Always, WithMaskIndex, WithoutOutputSize };

  OperatorPlan(const c10::OperatorHandle& op, OperatorRules::Route route);

  /// Checks one call's devices, and gathers what the rules need.
  struct Call {
    std::optional<c10::Device> device; // unset if no operand or argument names an npu
    Operands operands;
    std::optional<c10::MemoryFormat> memory_format;
    std::string mismatch; // why the call mixes devices; empty if it does not
  };
  Call inspect(c10::ArrayRef<c10::IValue> values) const;

  bool waits_for_results(c10::ArrayRef<c10::IValue> values) const;
  bool writes(std::size_t argument, c10::ArrayRef<c10::IValue> values) const {
    return arguments[argument].written ||
           (arguments[argument].written_in_training &&
            (!training_flag.has_value() || values[*training_flag].toBool()));
  }

  std::string name; // "aten::add.Tensor"
  std::vector<Argument> arguments;
  std::optional<std::size_t> training_flag;
  std::size_t return_count;
  HostWait host_wait = HostWait::Never;
  bool is_factory = false; // its tensor arguments only lend their shape
  bool is_foreach = false;
  bool is_composite = false; // torch's kernel for it only calls other operators
  bool has_contiguous_results = false;
  OperatorRules rules;
};

/// The plan of `op` on `route`. Plans live for ever, so traces and findings may point at their
/// names.
const OperatorPlan& plan_of(const c10::OperatorHandle& op, OperatorRules::Route route);

/// The plan of a kernel that serves a single operator, made at its first call.
class LazyPlan {
 public:
  explicit LazyPlan(OperatorRules::Route route) : route_(route) {}

  const OperatorPlan& get(const c10::OperatorHandle& op) {
    const OperatorPlan* plan = plan_.load(std::memory_order_acquire);
    return plan != nullptr ? *plan : *(plan_ = &plan_of(op, route_));
  }

 private:
  OperatorRules::Route route_;
  std::atomic<const OperatorPlan*> plan_ = nullptr;
};

/// Calls `visit` with each defined tensor of a Tensor, Tensor?, Tensor[] or Tensor?[] value.
template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) {
      visit(value.toTensor());
    }
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) {
      for_each_tensor(item, visit);
    }
  }
}

/// A copy of such a value with `convert` of each defined tensor in its place.
template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, const Convert& convert) {
  if (value.isTensor() && value.toTensor().defined()) {
    return convert(value.toTensor());
  }
  if (!value.isList()) {
    return value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  list.reserve(value.toListRef().size());
  for (const c10::IValue& item : value.toListRef()) {
    list.push_back(map_tensors(item, convert));
  }
  return list;
}

} // namespace torchnpu_sim
