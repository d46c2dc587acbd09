#include "launch/operator_plan.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "launch/chip/chip_kernel.h"

namespace torchnpu_sim {
namespace {

using facts::Trait;
using Kind = OperatorPlan::Argument::Kind;
using HostWait = OperatorPlan::HostWait;
using Widening = OperatorPlan::Widening;

bool holds_tensors(const c10::Type& type) {
  const auto inner = type.containedTypes();
  return type.kind() == c10::TypeKind::TensorType ||
         std::ranges::any_of(inner, [](const c10::TypePtr& item) { return holds_tensors(*item); });
}

Kind kind_of(const c10::Argument& argument, bool heeds_memory_format) {
  c10::TypePtr type = argument.real_type();
  if (holds_tensors(*type)) {
    return Kind::Tensors;
  }
  if (const auto* optional = type->castRaw<c10::OptionalType>()) {
    type = optional->getElementType();
  }
  switch (type->kind()) {
    case c10::TypeKind::DeviceObjType:
      return Kind::Device;
    case c10::TypeKind::ScalarTypeType:
      return Kind::Dtype;
    case c10::TypeKind::GeneratorType:
      return Kind::Generator;
    case c10::TypeKind::MemoryFormatType:
      return heeds_memory_format ? Kind::MemoryFormat : Kind::Other;
    default:
      return argument.name() == "pin_memory" ? Kind::PinMemory : Kind::Other;
  }
}

HostWait host_wait_of(const c10::OperatorHandle& op) {
  const c10::OperatorName& name = op.operator_name();
  if (facts::has(name, Trait::WaitsForMaskIndex)) {
    return HostWait::ForMaskIndex;
  }
  if (facts::has(name, Trait::WaitsWithout)) {
    return HostWait::WithoutSize;
  }
  if (op.hasTag(at::Tag::dynamic_output_shape) || op.hasTag(at::Tag::data_dependent_output)) {
    return HostWait::Always;
  }
  return facts::has(name, Trait::Transfer) ? HostWait::UnlessNonBlocking : HostWait::Never;
}

Widening widening_of(const c10::OperatorName& name) {
  for (const auto& [trait, widening] :
       {std::pair(Trait::WideProduct, Widening::Product),
        std::pair(Trait::WideConvolution, Widening::Convolution),
        std::pair(Trait::WideAttention, Widening::Attention),
        std::pair(Trait::WideUndivided, Widening::Undivided)}) {
    if (facts::has(name, trait)) {
      return widening;
    }
  }
  return Widening::None;
}

bool has_new_results(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
    return result.alias_info() == nullptr && holds_tensors(*result.type());
  });
}

OperatorPlan::ResultLayout result_layout_of(
    const c10::OperatorHandle& op, Route route, facts::TraitSet traits) {
  using Layout = OperatorPlan::ResultLayout;
  const auto is_operand = [](const c10::Argument& result) {
    return result.alias_info() != nullptr;
  };
  if (traits.has(Trait::KeepsStrides) || std::ranges::any_of(op.schema().returns(), is_operand)) {
    return Layout::Torchs;
  }
  if (traits.has(Trait::AlwaysContiguous)) {
    return Layout::AlwaysContiguous;
  }
  const bool op_plugin_allocates =
      route == Route::Aliased && facts::status_of(op.operator_name()) == facts::Status::Kernel;
  return op_plugin_allocates || traits.has(Trait::ContiguousResults) ? Layout::Contiguous
                                                                     : Layout::Torchs;
}

bool is_selector(std::string_view name) {
  return name == "index" || name == "indices" || name == "mask" || name == "condition";
}

/// The number of `out=` tensors, where a list counts as two.
int count_outs(const c10::FunctionSchema& schema) {
  int count = 0;
  for (const c10::Argument& argument : schema.arguments()) {
    if (argument.is_out()) {
      count += argument.type()->kind() == c10::TypeKind::ListType ? 2 : 1;
    }
  }
  return count;
}

} // namespace

OperatorPlan::OperatorPlan(const c10::OperatorHandle& op, Route route, TensorKind kind)
    : name(c10::toString(op.operator_name())),
      route(route),
      rules(op.schema(), kind, /*handwritten=*/route == Route::Handwritten),
      traits(facts::traits_of(op.operator_name())),
      training_flag(op.schema().argumentIndexWithName("training")),
      return_count(op.schema().returns().size()),
      host_wait(is_one_kernel() ? host_wait_of(op) : HostWait::Never), // or else its parts wait
      widening(kind == TensorKind::Dense ? widening_of(op.operator_name()) : Widening::None),
      result_layout(result_layout_of(op, route, traits)),
      departing_dtypes(kind == TensorKind::Dense ? dtypes_that_depart(traits) : 0),
      is_aten(facts::aten_name(op.operator_name()).has_value()),
      is_transfer(facts::has(op.operator_name(), Trait::Transfer)),
      is_foreach(name.starts_with("aten::_foreach_")),
      has_only_composite(
          kind == TensorKind::Dense && !op.hasKernelForDispatchKey(c10::DispatchKey::CPU)),
      draws_random_numbers(op.hasTag(at::Tag::nondeterministic_seeded)),
      writes_whole_operands(
          is_aten && kind == TensorKind::Dense &&
          !facts::has(op.operator_name(), Trait::WritesInPart)) {
  for (const c10::Argument& argument : op.schema().arguments()) {
    const auto has = [&](Trait trait) {
      return facts::has(op.operator_name(), trait, argument.name());
    };
    if (has(Trait::WaitsWithout)) {
      size_argument = arguments.size();
    }
    const Argument& added = arguments.emplace_back(
        Argument{
            .name = argument.name(),
            .kind = kind_of(argument, is_aten && !traits.has(Trait::IgnoresMemoryFormat)),
            .written = argument.alias_info() != nullptr && argument.alias_info()->isWrite(),
            .written_in_training = has(Trait::WrittenInTraining),
            .may_be_on_cpu = has(Trait::MayBeOnCpu),
            .must_be_on_cpu = has(Trait::MustBeOnCpu),
            .may_be_float32 = has(Trait::MayBeFloat32),
            .selects = is_selector(argument.name()),
        });
    is_factory |= added.kind == Kind::Device && is_aten;
    writes_operands |= added.written || added.written_in_training;
    draws_random_numbers |= added.kind == Kind::Generator;
  }

  // A sparse operand gets new members, and a third party's kernel may resize what it likes.
  const bool may_grow_any = kind == TensorKind::Sparse || (!is_aten && route == Route::Aliased);
  const int outs = count_outs(op.schema());
  const bool allocates_besides = may_grow_any || has_new_results(op.schema()) || !is_one_kernel();
  may_allocate = allocates_besides || outs > 0;
  // A single `out=` tensor that must grow is written in its new memory only.
  may_allocate_after_writing = writes_operands && (allocates_besides || outs > 1);
}

const OperatorPlan& plan_of(const c10::OperatorHandle& op, Route route, TensorKind kind) {
  // By schema and not by handle: a library can be unloaded, and its names defined anew.
  using Plans = std::map<std::tuple<std::string, Route, TensorKind>, OperatorPlan>;
  static auto* const plans = new Plans;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return plans->try_emplace({c10::toString(op.schema()), route, kind}, op, route, kind)
      .first->second;
}

} // namespace torchnpu_sim
