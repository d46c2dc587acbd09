// The one path of every call: inspect, judge, execute, finish. See docs/internals/architecture.md.
#pragma once

#include <torch/library.h>
#include <torchnpu_sim/registration.h>

#include <atomic>
#include <memory>
#include <vector>

#include "launch/call.h"

namespace torchnpu_sim {

/// What the dispatcher calls for an operator. Kernels differ only in how they compute.
class Kernel : public c10::OperatorKernel {
 public:
  Kernel(Route route, TensorKind kind, DeviceCheck check = DeviceCheck::ExactSame)
      : route_(route), kind_(kind), check_(check) {}
  /// For an operator of which more is known than its schema and the tables say.
  explicit Kernel(const OperatorPlan& plan) : Kernel(plan.route, TensorKind::Dense) {
    plan_ = &plan;
  }

  /// Does the work of a call that has been judged, now, and returns its results.
  virtual Stack compute(const Call& call) const = 0;

  // What a graph must know of a call, beyond its operator and its arguments.
  virtual std::string_view name_of(const Call& call) const { return call.plan.name; }
  virtual std::vector<driver::Address> addresses_in(const Call& /*call*/) const { return {}; }
  /// Expires with the kernel, which a library may take away.
  std::weak_ptr<void> life() const { return life_; }

  /// Takes a call through the pipeline, and returns its results.
  Stack run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Arguments arguments) const;
  /// The same for the arguments on top of `stack`, which it replaces with the results.
  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const;

  DeviceCheck device_check() const { return check_; }
  /// For a backend fallback. Otherwise a kernel keeps the plan of the first operator that it sees.
  void serve_any_operator() { serves_any_ = true; }

 private:
  const OperatorPlan& plan_for(const c10::OperatorHandle& op) const;
  Stack run(Call call) const;

  Route route_;
  TensorKind kind_;
  DeviceCheck check_;
  bool serves_any_ = false;
  mutable std::atomic<const OperatorPlan*> plan_ = nullptr;
  const std::shared_ptr<void> life_ = std::make_shared<bool>();
};

torch::CppFunction for_dispatcher(std::unique_ptr<Kernel> kernel);

/// The key of torch's kernels for that kind of tensor, from the keys that a call arrived at.
inline c10::DispatchKey cpu_key_of(c10::DispatchKeySet keys) {
  return c10::toRuntimePerBackendFunctionalityKey(
      keys.highestFunctionalityKey(), c10::BackendComponent::CPUBit);
}

/// Replaces the execute step: to record calls, say, or to allocate results and skip the arithmetic.
/// It gets each judged call that is one kernel; a composite arrives as its parts. To compute a call
/// later, keep a copy of it with copies of its operator's handle and of its arguments.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual Stack execute(const Call& call) = 0;
  /// See `passes_values`.
  virtual bool passes_values(const at::Tensor& /*from*/, const at::Tensor& /*to*/) { return true; }
};

/// Sets the executor of every thread, and returns the last. With null, calls are computed at once.
C10_EXPORT Executor* exchange_executor(Executor* executor);

/// The execute step of a call that is not deferred, or no longer: the executor's, if one is set.
Stack execute_now(const Call& call);

/// Tells the executor of a copy that is no call, such as that of a replayed kernel's result.
/// Returns whether `from` has values, which must then be copied.
bool passes_values(const at::Tensor& from, const at::Tensor& to);

/// The default execute step: computes in the stream's turn, and changes nothing if it fails.
C10_EXPORT Stack compute_now(const Call& call);

} // namespace torchnpu_sim
