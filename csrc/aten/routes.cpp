#include "aten/routes.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "launch/aliased_kernel.h"
#include "launch/composite_kernel.h"

namespace torchnpu_sim {
namespace {

using c10::DispatchKey;
using facts::Status;
using facts::Trait;

struct Backend {
  DispatchKey npu_key;
  DispatchKey cpu_key;
  TensorKind kind;
};

constexpr auto kBackends = std::to_array<Backend>({
    {DispatchKey::PrivateUse1, DispatchKey::CPU, TensorKind::Dense},
    {DispatchKey::SparsePrivateUse1, DispatchKey::SparseCPU, TensorKind::Sparse},
    {DispatchKey::SparseCsrPrivateUse1, DispatchKey::SparseCsrCPU, TensorKind::Sparse},
    {DispatchKey::NestedTensorPrivateUse1, DispatchKey::NestedTensorCPU, TensorKind::Nested},
});

bool touches_only_metadata(const c10::OperatorHandle& op, TensorKind kind) {
  const auto is_viewed = [](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && !argument.alias_info()->isWrite();
  };
  return std::ranges::any_of(op.schema().arguments(), is_viewed) ||
         op.hasTag(at::Tag::inplace_view) || facts::has(op.operator_name(), Trait::MetadataOnly) ||
         (kind == TensorKind::Nested &&
          facts::has(op.operator_name(), Trait::MetadataOnlyIfNested));
}

/// With no argument for the device's generator, an aliased kernel would use the CPU's.
bool would_draw_from_the_cpu(const c10::OperatorHandle& op) {
  return op.hasTag(at::Tag::nondeterministic_seeded) &&
         !op.schema().argumentIndexWithName("generator").has_value();
}

/// The key of the composite that the dispatcher would choose.
std::optional<DispatchKey> composite_key_of(const c10::OperatorHandle& op) {
  for (const DispatchKey key :
       {DispatchKey::CompositeExplicitAutogradNonFunctional,
        DispatchKey::CompositeExplicitAutograd,
        DispatchKey::CompositeImplicitAutograd}) {
    if (op.hasKernelForDispatchKey(key)) {
      return key;
    }
  }
  return std::nullopt;
}

Route choose_route(const c10::OperatorHandle& op, const Backend& backend) {
  if (op.hasKernelForDispatchKey(backend.npu_key)) {
    return Route::Handwritten;
  }
  if (op.hasKernelForDispatchKey(backend.cpu_key)) {
    if (touches_only_metadata(op, backend.kind)) {
      return Route::MetadataOnly;
    }
    const bool needs_parts = backend.kind == TensorKind::Nested && would_draw_from_the_cpu(op);
    return needs_parts ? Route::Composite : Route::Aliased;
  }
  const std::optional<DispatchKey> composite = composite_key_of(op);
  if (!composite.has_value()) {
    return Route::Missing;
  }
  if (facts::has(op.operator_name(), Trait::ReadsMemory)) {
    return Route::Aliased;
  }
  if (backend.kind != TensorKind::Dense) {
    return Route::Decomposed;
  }
  // A composite is one kernel where it is one on a chip, so that the rules see what a chip would.
  const std::optional<Status> status = facts::status_of(op.operator_name());
  if (composite == DispatchKey::CompositeImplicitAutograd) { // autograd needs its parts
    return status == Status::Composite ? Route::Composite : Route::Decomposed;
  }
  const bool is_one_kernel = status == Status::Kernel && !would_draw_from_the_cpu(op) &&
                             !touches_only_metadata(op, backend.kind);
  return is_one_kernel ? Route::Aliased : Route::Decomposed;
}

/// Most composites are left to the dispatcher. These have an argument to check, or could write an
/// operand and then run out of memory.
bool needs_the_pipeline(const c10::OperatorHandle& op, TensorKind kind) {
  const c10::OperatorName& name = op.operator_name();
  const bool has_own_rules =
      !facts::call_rules_of(name).empty() && facts::status_of(name) != Status::Delegate;
  return facts::has(name, Trait::MustBeOnCpu) ||
         (kind == TensorKind::Dense &&
          (facts::has(name, Trait::WrittenInTraining) || facts::has(name, Trait::ChecksDevices) ||
           has_own_rules || std::ranges::any_of(op.schema().arguments(), &c10::Argument::is_out)));
}

/// With one nested operand, an implicit composite would fall apart at a key that all devices share,
/// before the device could keep it from reading a device address.
bool must_pass_nested_autograd(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
         (facts::has(op.operator_name(), Trait::ReadsMemory) ||
          facts::has(op.operator_name(), Trait::MustBeOnCpu));
}

/// Registers kernels for ever.
class Registrar {
 public:
  Registrar(const char* ns, DispatchKey key)
      : library_(*new torch::Library(torch::Library::IMPL, ns, key, __FILE__, __LINE__)) {}

  void add(const c10::OperatorHandle& op, torch::CppFunction kernel) {
    library_.impl(c10::toString(op.operator_name()).c_str(), std::move(kernel));
  }
  void add_fallback(torch::CppFunction kernel) { library_.fallback(std::move(kernel)); }

 private:
  torch::Library& library_;
};

std::vector<c10::OperatorHandle> aten_operators() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  std::vector<c10::OperatorHandle> operators;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (const auto op = facts::aten_name(name) ? dispatcher.findSchema(name) : std::nullopt) {
      operators.push_back(*op);
    }
  }
  return operators;
}

/// Once a kernel is registered, the dispatcher no longer tells whether it is handwritten.
std::unordered_map<c10::OperatorHandle, Route>& dense_routes() {
  static auto* const routes = new std::unordered_map<c10::OperatorHandle, Route>;
  return *routes;
}

} // namespace

// A backend fallback alone would do, but composites outrank it: `add` would become `empty` and
// `add.out`, which costs half as much again.
void register_routes() {
  const std::vector<c10::OperatorHandle> operators = aten_operators();
  Registrar autograd("aten", DispatchKey::AutogradPrivateUse1);
  for (const Backend& backend : kBackends) {
    const auto [npu_key, cpu_key, kind] = backend;
    Registrar("_", npu_key).add_fallback(aliased_fallback(kind));
    Registrar registrar("aten", npu_key);
    for (const c10::OperatorHandle& op : operators) {
      const Route route = choose_route(op, backend);
      if (kind == TensorKind::Dense) {
        dense_routes().emplace(op, route);
      }
      if (route == Route::Aliased) {
        registrar.add(op, aliased_kernel(op, kind));
      } else if (route != Route::Handwritten && op.hasKernelForDispatchKey(cpu_key)) {
        registrar.add(op, composite_kernel(route, kind, cpu_key));
      } else if (
          route == Route::Composite ||
          (route == Route::Decomposed && needs_the_pipeline(op, kind))) {
        const DispatchKey key = composite_key_of(op).value();
        registrar.add(op, composite_kernel(route, kind, key));
        // An implicit one falls apart at autograd's key, and at the backend's in inference mode.
        if (key == DispatchKey::CompositeImplicitAutograd && kind == TensorKind::Dense) {
          autograd.add(op, composite_kernel(route, kind, key));
        }
      }
    }
  }
  Registrar nested_autograd("aten", DispatchKey::AutogradNestedTensor);
  for (const c10::OperatorHandle& op : operators) {
    if (must_pass_nested_autograd(op)) {
      nested_autograd.add(op, torch::CppFunction::makeFallthrough());
    }
  }
}

Route dense_route_of(const c10::OperatorHandle& op) {
  const auto known = dense_routes().find(op);
  return known != dense_routes().end() ? known->second : choose_route(op, kBackends[0]);
}

} // namespace torchnpu_sim
