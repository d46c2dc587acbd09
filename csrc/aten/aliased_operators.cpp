#include "aten/aliased_operators.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "framework/alias_launcher.h"
#include "framework/operator_plan.h"

namespace torchnpu_sim {
namespace {

using c10::DispatchKey;
using facts::Status;
using Route = OperatorRules::Route;

struct TensorKind {
  DispatchKey npu_key;
  DispatchKey cpu_key;
  Route route;
};

constexpr auto kTensorKinds = std::to_array<TensorKind>({
    {DispatchKey::PrivateUse1, DispatchKey::CPU, Route::Dense},
    {DispatchKey::SparsePrivateUse1, DispatchKey::SparseCPU, Route::Sparse},
    {DispatchKey::SparseCsrPrivateUse1, DispatchKey::SparseCsrCPU, Route::Sparse},
    {DispatchKey::NestedTensorPrivateUse1, DispatchKey::NestedTensorCPU, Route::Nested},
});

// Besides views, the operators whose kernels in torch touch values only through other operators.
// They take npu tensors as they are, and may keep metadata on the CPU or move between devices.
constexpr auto kPlumbing = std::to_array<std::string_view>({
    "aten::_coalesced_",
    "aten::_dimI",
    "aten::_dimV",
    "aten::_fused_sdp_choice",
    "aten::_nested_tensor_storage_offsets",
    "aten::_nested_tensor_strides",
    "aten::_nnz",
    "aten::_pack_padded_sequence",
    "aten::_pin_memory",
    "aten::_sparse_coo_tensor_with_dims",
    "aten::_sparse_coo_tensor_with_dims_and_tensors",
    "aten::_to_copy",
    "aten::copy_",
    "aten::copy_sparse_to_sparse_",
    "aten::dense_dim",
    "aten::empty",
    "aten::empty_like",
    "aten::is_coalesced",
    "aten::is_pinned",
    "aten::is_same_size",
    "aten::new_empty_strided",
    "aten::resize_",
    "aten::resize_as_sparse_",
    "aten::sparse_dim",
    "aten::sparse_resize_",
    "aten::sparse_resize_and_clear_",
});

bool is_plumbing(const c10::OperatorHandle& op, Route route) {
  const auto is_view_of = [](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && !argument.alias_info()->isWrite();
  };
  const std::string& name = op.operator_name().name;
  return std::ranges::any_of(op.schema().arguments(), is_view_of) ||
         op.hasTag(at::Tag::inplace_view) || std::ranges::count(kPlumbing, name) > 0 ||
         (route == Route::Nested && name == "aten::clone");
}

bool has_explicit_composite(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) ||
         op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
}

/// A composite runs as one aliased kernel where it is one kernel on a chip. Elsewhere it falls
/// apart on the device as it does there, and the rules see the same operators.
bool runs_as_one_kernel(const c10::OperatorHandle& op) {
  const auto is_generator = [](const c10::Argument& argument) {
    return argument.name() == "generator";
  };
  const bool would_draw_from_the_cpu = op.hasTag(at::Tag::nondeterministic_seeded) &&
                                       std::ranges::none_of(op.schema().arguments(), is_generator);
  // This composite calls the CPU's kernel directly.
  const bool is_cpu_only = op.operator_name() == c10::OperatorName("aten::mode", "values");
  return (status_of(op.operator_name()) == Status::Kernel || is_cpu_only) &&
         has_explicit_composite(op) && !would_draw_from_the_cpu && !is_plumbing(op, Route::Dense);
}

void run_plumbing(
    const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(cpu_key_of(keys)), stack);
}

/// An implicit composite that is one kernel on a chip: the rules judge it, and not its parts.
class WholeComposite final : public c10::OperatorKernel {
 public:
  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) {
    const OperatorPlan& plan = plan_.get(op);
    const OperatorPlan::Call call = plan.inspect(torch::jit::last(*stack, plan.arguments.size()));
    plan.rules.check(call.operands);
    const TrustParts trust;
    op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
  }

 private:
  LazyPlan plan_{Route::Dense};
};

torch::Library& library_for(const char* ns, DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, ns, key, __FILE__, __LINE__); // lives for ever
}

std::vector<c10::OperatorHandle> aten_operators() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  std::vector<c10::OperatorHandle> operators;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (const auto op =
            name.name.starts_with("aten::") ? dispatcher.findSchema(name) : std::nullopt) {
      operators.push_back(*op);
    }
  }
  return operators;
}

void add(torch::Library& library, const c10::OperatorHandle& op, torch::CppFunction kernel) {
  library.impl(c10::toString(op.operator_name()).c_str(), std::move(kernel));
}

} // namespace

// A backend fallback alone would do, but composites outrank it: `add` would become `empty` and
// `add.out`, which costs half as much again.
void register_aliased_operators() {
  const std::vector<c10::OperatorHandle> operators = aten_operators();
  for (const auto& [npu_key, cpu_key, route] : kTensorKinds) {
    library_for("_", npu_key).fallback(aliased_fallback(route));
    torch::Library& library = library_for("aten", npu_key);
    for (const c10::OperatorHandle& op : operators) {
      if (op.hasKernelForDispatchKey(npu_key)) {
        continue;
      }
      if (op.hasKernelForDispatchKey(cpu_key)) {
        add(library,
            op,
            is_plumbing(op, route) ? torch::CppFunction::makeFromBoxedFunction<&run_plumbing>()
                                   : aliased_kernel(op, route));
      } else if (route == Route::Dense && runs_as_one_kernel(op)) {
        add(library, op, aliased_kernel(op, route));
      }
    }
  }

  torch::Library& backend = library_for("aten", DispatchKey::PrivateUse1);
  torch::Library& autograd = library_for("aten", DispatchKey::AutogradPrivateUse1);
  for (const c10::OperatorHandle& op : operators) {
    if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
        !op.hasKernelForDispatchKey(DispatchKey::PrivateUse1) &&
        status_of(op.operator_name()) == Status::Composite) {
      add(backend,
          op,
          torch::CppFunction::makeFromBoxedFunctor(std::make_unique<WholeComposite>()));
      add(autograd,
          op,
          torch::CppFunction::makeFromBoxedFunctor(std::make_unique<WholeComposite>()));
    }
  }
}

} // namespace torchnpu_sim
