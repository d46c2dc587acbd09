#include "aten/routes.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "launch/aliased_kernel.h"
#include "launch/operator_plan.h"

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

// Composites that read their operands' memory themselves, as the fbgemm ones do too.
constexpr auto kCpuOnlyComposites = std::to_array<std::string_view>({
    "aten::_reshape_from_tensor",
    "aten::_rowwise_prune",
    "aten::_saturate_weight_to_fp16",
    "aten::choose_qparams_optimized",
    "aten::mode.values",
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

bool would_draw_from_the_cpu(const c10::OperatorHandle& op) {
  return op.hasTag(at::Tag::nondeterministic_seeded) &&
         !op.schema().argumentIndexWithName("generator").has_value();
}

/// A composite runs as one aliased kernel where it is one kernel on a chip. Elsewhere it falls
/// apart on the device as it does there, and the rules see the same operators.
bool runs_as_one_kernel(const c10::OperatorHandle& op) {
  if (std::ranges::count(kCpuOnlyComposites, c10::toString(op.operator_name())) > 0 ||
      op.operator_name().name.starts_with("aten::fbgemm_")) {
    return true;
  }
  return status_of(op.operator_name()) == Status::Kernel && has_explicit_composite(op) &&
         !would_draw_from_the_cpu(op) && !is_plumbing(op, Route::Dense);
}

void run_plumbing(
    const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  // torch's sparse constructors use the current device, which its own backends select for them.
  std::optional<c10::Device> device;
  for (const c10::IValue& value : torch::jit::last(*stack, op.schema().arguments().size())) {
    if (value.isDevice() && value.toDevice().is_privateuseone()) {
      device = value.toDevice();
    } else if (!device.has_value() && value.isTensor() && value.toTensor().is_privateuseone()) {
      device = value.toTensor().device();
    }
  }
  const c10::OptionalDeviceGuard guard(device);
  op.redispatchBoxed(c10::DispatchKeySet(cpu_key_of(keys)), stack);
}

/// Runs the kernel that torch has for `key`, which only calls other operators, on npu tensors.
/// The rules judge the whole, and not those parts.
class JudgedWhole final : public c10::OperatorKernel {
 public:
  JudgedWhole(Route route, DispatchKey key) : plan_(route), key_(key) {}

  static torch::CppFunction kernel(Route route, DispatchKey key) {
    return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<JudgedWhole>(route, key));
  }

  void operator()(
      const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) {
    const OperatorPlan& plan = plan_.get(op);
    plan.rules.check(plan.inspect(torch::jit::last(*stack, plan.arguments.size())).operands);
    const TrustParts trust;
    op.callBoxedForDispatchKey(key_, *stack);
  }

 private:
  LazyPlan plan_;
  DispatchKey key_;
};

/// The recurrent layers read their second argument, `batch_sizes`, without asking where it is.
void run_on_packed_sequence(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const at::Tensor& batch_sizes =
      torch::jit::peek(*stack, 1, op.schema().arguments().size()).toTensor();
  TORCH_CHECK(
      batch_sizes.is_cpu(),
      op.operator_name(),
      ": batch_sizes must be on the CPU, but is on ",
      batch_sizes.device());
  op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
}

/// The kernel for an operator that has one for `kind.cpu_key`.
torch::CppFunction kernel_from_the_cpus(const c10::OperatorHandle& op, const TensorKind& kind) {
  if (is_plumbing(op, kind.route)) {
    return torch::CppFunction::makeFromBoxedFunction<&run_plumbing>();
  }
  if (kind.route == Route::Nested && would_draw_from_the_cpu(op)) {
    return JudgedWhole::kernel(kind.route, kind.cpu_key);
  }
  return aliased_kernel(op, kind.route);
}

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
  for (const TensorKind& kind : kTensorKinds) {
    library_for("_", kind.npu_key).fallback(aliased_fallback(kind.route));
    torch::Library& library = library_for("aten", kind.npu_key);
    for (const c10::OperatorHandle& op : operators) {
      if (op.hasKernelForDispatchKey(kind.npu_key)) {
        continue;
      }
      if (op.hasKernelForDispatchKey(kind.cpu_key)) {
        add(library, op, kernel_from_the_cpus(op, kind));
      } else if (kind.route == Route::Dense && runs_as_one_kernel(op)) {
        add(library, op, aliased_kernel(op, kind.route));
      }
    }
  }

  // Implicit composites fall apart at autograd's key, or at the backend's in inference mode.
  for (const DispatchKey key : {DispatchKey::AutogradPrivateUse1, DispatchKey::PrivateUse1}) {
    torch::Library& library = library_for("aten", key);
    for (const c10::OperatorHandle& op : operators) {
      if (!op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) ||
          op.hasKernelForDispatchKey(DispatchKey::PrivateUse1)) {
        continue;
      }
      if (status_of(op.operator_name()) == Status::Composite) {
        add(library, op, JudgedWhole::kernel(Route::Dense, DispatchKey::CompositeImplicitAutograd));
      } else if (
          op.operator_name().overload_name == "data" &&
          op.schema().argumentIndexWithName("batch_sizes") == 1) {
        add(library, op, torch::CppFunction::makeFromBoxedFunction<&run_on_packed_sequence>());
      }
    }
  }
}

} // namespace torchnpu_sim
