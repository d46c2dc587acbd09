#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launch/tensor_arguments.h"
#include "rules/operator_rules.h"

namespace torchnpu_sim {

/// Who computes an operator. aten/routes.cpp chooses, and docs/internals/architecture.md explains.
enum class Route : std::uint8_t {
  Handwritten,  // a kernel of the simulator or of an extension
  Aliased,      // torch's CPU kernel, on aliases
  Composite,    // torch's composite, on npu tensors; the rules judge the whole
  Decomposed,   // the same, but the rules judge its parts
  MetadataOnly, // torch's CPU kernel, which touches no values, on npu tensors
  Missing,
};

/// What the pipeline must know about an operator, read once from its schema and the tables.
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
    bool must_be_on_cpu = false;
    bool may_be_float32 = false;
    bool selects = false; // an index or a mask
  };

  /// When the host must wait for the stream before the call can return.
  enum class HostWait : std::uint8_t {
    Never,
    Always,
    ForMaskIndex,
    WithoutSize,
    UnlessNonBlocking
  };
  /// How a 16-bit call is computed in float32; see half/accumulation.h.
  enum class Widening : std::uint8_t { None, Product, Convolution, Attention, Undivided };
  /// The strides of new results: torch's, or contiguous on real chips, or on all.
  enum class ResultLayout : std::uint8_t { Torchs, Contiguous, AlwaysContiguous };

  OperatorPlan(const c10::OperatorHandle& op, Route route, TensorKind kind);

  /// Whether the operator does its work itself, and not through other calls on the device.
  bool is_one_kernel() const { return route == Route::Handwritten || route == Route::Aliased; }
  bool writes(std::size_t argument, Arguments values) const {
    return arguments[argument].written ||
           (arguments[argument].written_in_training &&
            (!training_flag.has_value() || values[*training_flag].toBool()));
  }

  std::string name; // "aten::add.Tensor"
  Route route;
  OperatorRules rules;
  facts::TraitSet traits;
  std::vector<Argument> arguments;
  std::optional<std::size_t> training_flag;
  std::size_t size_argument = 0; // for HostWait::WithoutSize
  std::size_t return_count;
  HostWait host_wait;
  Widening widening;
  ResultLayout result_layout;
  facts::DtypeSet departing_dtypes; // see Note [Departures]
  bool is_aten;
  bool is_transfer;
  bool is_foreach;
  bool is_factory = false; // its tensor arguments only lend their shape
  bool has_only_composite; // torch's kernel for it only calls other operators
  bool draws_random_numbers;
  bool writes_operands = false;
  bool writes_whole_operands;
  bool may_allocate = true;
  bool may_allocate_after_writing = false;
};

/// Plans live for ever, so traces and findings may point at their names.
const OperatorPlan& plan_of(const c10::OperatorHandle& op, Route route, TensorKind kind);

} // namespace torchnpu_sim
