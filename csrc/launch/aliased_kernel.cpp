#include "launch/aliased_kernel.h"

#include <algorithm>
#include <array>

#include "device/counted_errors.h"
#include "device/generator.h"
#include "launch/borrowed_arguments.h"
#include "launch/chip/chip_kernel.h"
#include "launch/chip/missing_dtypes.h"
#include "launch/half/accumulation.h"
#include "launch/kernel_run.h"
#include "launch/meta_results.h"

namespace torchnpu_sim {
namespace {

Stack host_arguments(KernelRun& run, const Call& call) {
  using Kind = OperatorPlan::Argument::Kind;
  const OperatorPlan& plan = call.plan;
  Stack stack;
  stack.reserve(std::max(call.arguments.size(), plan.return_count));
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const c10::IValue& value = call.arguments[i];
    const Kind kind = plan.arguments[i].kind;
    if (kind == Kind::Tensors) {
      Use use = plan.writes(i, call.arguments) ? Use::Write : Use::Read;
      use = plan.is_factory ? Use::ShapeOnly : use;
      stack.push_back(map_tensors(value, [&](const at::Tensor& tensor) {
        at::Tensor host = tensor.is_privateuseone() ? run.alias(tensor, use) : tensor;
        if (use == Use::Write && plan.writes_whole_operands) {
          check_host_can_write(host);
        }
        return host;
      }));
    } else if (kind == Kind::Device && !value.isNone()) {
      stack.emplace_back(c10::Device(c10::kCPU));
    } else if (kind == Kind::Generator) {
      stack.emplace_back(
          generator_for_kernel(value.toOptional<at::Generator>(), run.stream().device));
    } else {
      stack.push_back(value);
    }
  }
  return stack;
}

/// The results of torch's kernel, on the CPU, as the chip's would give them.
Stack call_cpu_kernel(KernelRun& run, const Call& call, c10::DispatchKey cpu_key) {
  const auto torchs_kernel = [&](Stack& stack) {
    if (call.plan.widening == OperatorPlan::Widening::None || !follows_a_real_chip() ||
        !accumulate_in_float32(call.op, call.plan, stack)) {
      call.op.redispatchBoxed(c10::DispatchKeySet(cpu_key), &stack);
    }
  };
  const auto chips_kernel = [&](Stack& stack) { call_as_the_chip(call, stack, torchs_kernel); };
  Stack stack = host_arguments(run, call);
  try {
    chips_kernel(stack);
  } catch (c10::NotImplementedError& error) {
    if (cpu_key != c10::DispatchKey::CPU || !is_missing_dtype(call, error)) {
      throw;
    }
    stack = host_arguments(run, call);
    if (!supply_missing_dtype(call, stack, chips_kernel)) {
      count_simulator_limit(call.plan.name, "the CPU's kernel lacks a dtype that a chip may take");
      error.add_context(
          "This is a limit of the simulator's CPU kernel; a chip may take the dtype.");
      throw;
    }
  }
  give_the_chips_layout(call.plan, stack);
  return stack;
}

void adopt(KernelRun& run, c10::IValue& result) {
  if (result.isTensor()) {
    result = run.adopt(std::move(result).toTensor());
  } else if (result.isTensorList() || result.isOptionalTensorList()) {
    const c10::impl::GenericList list = result.toList();
    for (std::size_t i = 0; i < list.size(); ++i) {
      c10::IValue item = list.extract(i);
      adopt(run, item);
      list.set(i, std::move(item));
    }
  }
}

class AliasedKernel final : public Kernel {
 public:
  explicit AliasedKernel(TensorKind kind) : Kernel(Route::Aliased, kind) {}

  Stack compute(const Call& call) const override {
    KernelRun run(call.plan.name.c_str(), call.stream().device);
    const auto predict = [&]() -> KernelAllocations::ResultSizes {
      const std::optional<MetaResults> meta = meta_results(call.op, call.plan, call.arguments);
      return meta.has_value() ? std::optional(meta->allocations) : std::nullopt;
    };
    if (call.plan.may_allocate) {
      run.allocations().limit_results(predict);
    }
    Stack results = call_cpu_kernel(run, call, cpu_key_of(call.keys));
    for (std::size_t i = 0; call.plan.writes_operands && i < call.arguments.size(); ++i) {
      if (call.plan.arguments[i].written) {
        for_each_tensor(call.arguments[i], [&](const at::Tensor& t) { run.write_back(t); });
      }
    }
    for (c10::IValue& result : results) {
      adopt(run, result);
    }
    return results;
  }
};

/// Says so if an operator has no kernel at all, before the rules would report it as a fallback.
class AliasedFallback final : public c10::OperatorKernel {
 public:
  explicit AliasedFallback(TensorKind kind) : kernel_(kind) { kernel_.serve_any_operator(); }

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
    TORCH_CHECK_NOT_IMPLEMENTED(
        op.hasComputedKernelForDispatchKey(cpu_key_of(keys)),
        "Could not run '",
        op.operator_name(),
        "' on npu: it has no kernel for ",
        keys.highestPriorityTypeId(),
        ", and none for ",
        cpu_key_of(keys),
        " that the simulator could use.");
    kernel_(op, keys, stack);
  }

 private:
  AliasedKernel kernel_;
};

/// A quicker way in for the signatures of the commonest small operators.
template <class... Rest>
class UnboxedEntry {
 public:
  explicit UnboxedEntry(c10::OperatorHandle op) : op_(std::move(op)) {}

  static bool serves(const c10::FunctionSchema& schema) {
    const std::array<c10::TypePtr, 1 + sizeof...(Rest)> types{
        c10::TensorType::get(), c10::getTypePtr<Rest>()...};
    const auto has_type = [](const c10::Argument& argument, const c10::TypePtr& type) {
      return argument.type()->kind() == type->kind() && argument.alias_info() == nullptr;
    };
    return std::ranges::equal(schema.arguments(), types, has_type) &&
           schema.returns().size() == 1 && has_type(schema.returns()[0], types[0]);
  }

  at::Tensor operator()(const at::Tensor& first, const Rest&... rest) {
    const BorrowedArguments<1 + sizeof...(Rest)> arguments(first, rest...);
    constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);
    return std::move(kernel_->run(op_, kKeys, arguments.get())[0]).toTensor();
  }

 private:
  c10::OperatorHandle op_;
  std::unique_ptr<Kernel> kernel_ = std::make_unique<AliasedKernel>(TensorKind::Dense);
};

template <class Entry, class... Others>
std::optional<torch::CppFunction> first_entry_serving(const c10::OperatorHandle& op) {
  if (Entry::serves(op.schema())) {
    return torch::CppFunction(Entry(op));
  }
  if constexpr (sizeof...(Others) > 0) {
    return first_entry_serving<Others...>(op);
  }
  return std::nullopt;
}

} // namespace

torch::CppFunction aliased_kernel(const c10::OperatorHandle& op, TensorKind kind) {
  using at::Scalar, at::Tensor;
  if (kind == TensorKind::Dense) {
    if (auto entry = first_entry_serving<
            UnboxedEntry<>,
            UnboxedEntry<Tensor>,
            UnboxedEntry<Scalar>,
            UnboxedEntry<Tensor, Scalar>>(op)) {
      return std::move(*entry);
    }
  }
  return for_dispatcher(std::make_unique<AliasedKernel>(kind));
}

torch::CppFunction aliased_fallback(TensorKind kind) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AliasedFallback>(kind));
}

} // namespace torchnpu_sim
