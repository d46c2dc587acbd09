#include "launch/aliased_kernel.h"

#include <ATen/EmptyTensor.h>
#include <ATen/TracerMode.h>

#include <algorithm>
#include <array>

#include "device/device.h"
#include "device/generator.h"
#include "device/synchronize.h"
#include "launch/kernel_run.h"
#include "launch/missing_dtypes.h"
#include "launch/operator_plan.h"

namespace torchnpu_sim {
namespace {

using c10::IValue;
using Arguments = c10::ArrayRef<IValue>;
using Kind = OperatorPlan::Argument::Kind;

/// Asks the Meta kernel. See Note [Results that do not fit].
KernelAllocations::ResultSizes predict_result_sizes(
    const c10::OperatorHandle& op, const OperatorPlan& plan, Arguments arguments) {
  try {
    PointerMap<std::size_t> old_sizes;
    const auto to_meta = [&](const at::Tensor& tensor) -> at::Tensor {
      if (tensor.is_cpu() && tensor.dim() == 0) {
        return tensor;
      }
      TORCH_CHECK(tensor.key_set().has(c10::DispatchKey::Dense));
      at::Tensor meta =
          at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
      old_sizes.insert(
          meta.storage().unsafeGetStorageImpl(),
          std::max(meta.storage().nbytes(), tensor.storage().nbytes()));
      return meta;
    };
    torch::jit::Stack stack;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Kind kind = plan.arguments[i].kind;
      if (kind == Kind::Device) {
        stack.emplace_back(c10::Device(c10::kMeta));
      } else {
        stack.push_back(kind == Kind::Generator ? IValue() : map_tensors(arguments[i], to_meta));
      }
    }
    const torch::jit::Stack operands = stack; // keeps the storages of `old_sizes` alive
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::Meta), &stack);
    std::vector<std::size_t> sizes;
    for (const IValue& result : stack) {
      for_each_tensor(result, [&](const at::Tensor& tensor) {
        const std::size_t* old_size = old_sizes.find(tensor.storage().unsafeGetStorageImpl());
        if (old_size == nullptr || *old_size < tensor.storage().nbytes()) {
          sizes.push_back(tensor.storage().nbytes());
        }
      });
    }
    return sizes;
  } catch (const std::exception&) {
    return std::nullopt; // no Meta kernel, or a shape that depends on the data
  }
}

torch::jit::Stack host_arguments(KernelRun& run, const OperatorPlan& plan, Arguments arguments) {
  torch::jit::Stack stack;
  stack.reserve(std::max(arguments.size(), plan.return_count));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const IValue& value = arguments[i];
    const Kind kind = plan.arguments[i].kind;
    if (kind == Kind::Tensors) {
      Use use = plan.writes(i, arguments) ? Use::Write : Use::Read;
      use = plan.is_factory ? Use::ShapeOnly : use;
      stack.push_back(map_tensors(value, [&](const at::Tensor& tensor) {
        return tensor.is_privateuseone() ? run.alias(tensor, use) : tensor;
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

void write_back(KernelRun& run, const OperatorPlan& plan, Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (plan.arguments[i].written) {
      for_each_tensor(arguments[i], [&](const at::Tensor& tensor) {
        run.write_back(tensor);
        // A foreach kernel has no wrapper that does this, but bumps the versions itself.
        if (plan.is_foreach && !tensor.is_inference()) {
          tensor.unsafeGetTensorImpl()->bump_version();
        }
      });
    }
  }
}

void adopt(KernelRun& run, IValue& result) {
  if (result.isTensor()) {
    result = run.adopt(std::move(result).toTensor());
  } else if (result.isTensorList() || result.isOptionalTensorList()) {
    const c10::impl::GenericList list = result.toList();
    for (std::size_t i = 0; i < list.size(); ++i) {
      IValue item = list.extract(i);
      adopt(run, item);
      list.set(i, std::move(item));
    }
  }
}

torch::jit::Stack launch(
    const c10::OperatorHandle& op,
    const OperatorPlan& plan,
    c10::DispatchKey cpu_key,
    Arguments arguments) {
  const c10::DispatchKeySet cpu_keys(cpu_key);
  const OperatorPlan::Call call = plan.inspect(arguments);
  // Lists may span devices, and `*_like` may change device: their composites see to both.
  const bool spans_devices = !call.mismatch.empty();
  TORCH_CHECK(
      !spans_devices || ((plan.is_foreach || plan.is_factory) && plan.is_composite), call.mismatch);
  // torch.jit.trace is still on only in a composite that it records by its parts.
  if (spans_devices || (plan.is_composite && at::tracer::impl::is_dispatch_enabled())) {
    torch::jit::Stack stack = arguments.vec();
    op.redispatchBoxed(cpu_keys, &stack);
    return stack;
  }
  const int device = index_of(call.device.value_or(c10::Device(kNPU)));
  check_memory_format(plan.name, call.memory_format);
  const bool falls_back = plan.rules.check(call.operands);
  const bool waits = plan.waits_for_results(arguments);

  KernelRun run(plan.name.c_str(), device);
  const auto predict = [&] { return predict_result_sizes(op, plan, arguments); };
  run.allocations().limit_results(predict);
  torch::jit::Stack results = host_arguments(run, plan, arguments);
  try {
    op.redispatchBoxed(cpu_keys, &results);
  } catch (c10::NotImplementedError& error) {
    if (cpu_key != c10::DispatchKey::CPU || !is_missing_dtype(op, error)) {
      throw;
    }
    results = host_arguments(run, plan, arguments);
    if (!try_in_float32(op, plan, call.operands.dtypes, results)) {
      error.add_context(
          "This is a limit of the simulator's CPU kernel; a chip may take the dtype.");
      throw;
    }
  }
  write_back(run, plan, arguments);
  for (IValue& result : results) {
    if (plan.has_contiguous_results) {
      result = map_tensors(result, [](const at::Tensor& tensor) { return tensor.contiguous(); });
    }
    adopt(run, result);
  }

  if (falls_back || waits) {
    wait_for_stream(run.stream());
  }
  if (waits) {
    report_synchronization(plan.name, "the host needs a value or a shape that the device computes");
  }
  return results;
}

void launch_boxed(
    const c10::OperatorHandle& op,
    const OperatorPlan& plan,
    c10::DispatchKeySet keys,
    torch::jit::Stack& stack) {
  const std::size_t count = plan.arguments.size();
  torch::jit::Stack results = launch(op, plan, cpu_key_of(keys), torch::jit::last(stack, count));
  torch::jit::drop(stack, count);
  std::ranges::move(results, std::back_inserter(stack));
}

/// Boxes arguments without owning their tensors.
template <std::size_t N>
class BorrowedArguments {
 public:
  template <class... Values>
  explicit BorrowedArguments(const Values&... values) : values_{borrow(values)...} {}
  BorrowedArguments(const BorrowedArguments&) = delete;
  BorrowedArguments& operator=(const BorrowedArguments&) = delete;
  ~BorrowedArguments() {
    for (IValue& value : values_) {
      if (value.isTensor()) {
        value.toTensor().unsafeReleaseTensorImpl();
      }
    }
  }

  Arguments get() const { return values_; }

 private:
  static IValue borrow(const at::Tensor& tensor) {
    return c10::MaybeOwnedTraits<at::Tensor>::createBorrow(tensor);
  }
  static IValue borrow(const at::Scalar& scalar) { return scalar; }

  std::array<IValue, N> values_;
};

/// The same launch for the signatures of the commonest small operators. The dispatcher's boxing
/// would add an owner to each tensor, and for one that only Python owns that takes the GIL, twice.
template <class... Rest>
class UnboxedKernel {
 public:
  explicit UnboxedKernel(c10::OperatorHandle op) : op_(std::move(op)) {}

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
    return std::move(launch(op_, plan_->get(op_), c10::DispatchKey::CPU, arguments.get())[0])
        .toTensor();
  }

 private:
  c10::OperatorHandle op_;
  std::unique_ptr<LazyPlan> plan_ = std::make_unique<LazyPlan>(OperatorRules::Route::Dense);
};

class AliasedKernel final : public c10::OperatorKernel {
 public:
  explicit AliasedKernel(OperatorRules::Route route) : plan_(route) {}

  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    launch_boxed(op, plan_.get(op), keys, *stack);
  }

 private:
  LazyPlan plan_;
};

class AliasedFallback final : public c10::OperatorKernel {
 public:
  explicit AliasedFallback(OperatorRules::Route route) : route_(route) {}

  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
    TORCH_CHECK_NOT_IMPLEMENTED(
        op.hasComputedKernelForDispatchKey(cpu_key_of(keys)),
        "Could not run '",
        op.operator_name(),
        "' on npu: it has no kernel for ",
        keys.highestPriorityTypeId(),
        ", and none for ",
        cpu_key_of(keys),
        " that the simulator could use.");
    launch_boxed(op, plan_of(op, route_), keys, *stack);
  }

 private:
  OperatorRules::Route route_;
};

template <class Kernel, class... Others>
torch::CppFunction first_kernel_serving(const c10::OperatorHandle& op) {
  if (Kernel::serves(op.schema())) {
    return torch::CppFunction(Kernel(op));
  }
  if constexpr (sizeof...(Others) > 0) {
    return first_kernel_serving<Others...>(op);
  } else {
    return torch::CppFunction::makeFromBoxedFunctor(
        std::make_unique<AliasedKernel>(OperatorRules::Route::Dense));
  }
}

} // namespace

c10::DispatchKey cpu_key_of(c10::DispatchKeySet keys) {
  return c10::toRuntimePerBackendFunctionalityKey(
      keys.highestFunctionalityKey(), c10::BackendComponent::CPUBit);
}

torch::CppFunction aliased_kernel(const c10::OperatorHandle& op, OperatorRules::Route route) {
  using at::Scalar, at::Tensor;
  if (route == OperatorRules::Route::Dense) {
    return first_kernel_serving<
        UnboxedKernel<>,
        UnboxedKernel<Tensor>,
        UnboxedKernel<Scalar>,
        UnboxedKernel<Tensor, Scalar>>(op);
  }
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AliasedKernel>(route));
}

torch::CppFunction aliased_fallback(OperatorRules::Route route) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AliasedFallback>(route));
}

} // namespace torchnpu_sim
