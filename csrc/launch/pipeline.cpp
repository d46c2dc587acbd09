#include "launch/pipeline.h"

#include <ATen/TracerMode.h>

#include <algorithm>

#include "device/stream_queue.h"
#include "driver/stream_turn.h"
#include "launch/deferred_call.h"
#include "launch/undo.h"

namespace torchnpu_sim {
namespace {

std::atomic<Executor*> current_executor = nullptr;

/// Whether torch's composite must take this call apart, although the operator is one kernel.
bool falls_apart(const Call& call) {
  const OperatorPlan& plan = call.plan;
  if (plan.route != Route::Aliased || !plan.has_only_composite) {
    return false;
  }
  if (call.mixes_devices()) { // lists may span devices, and `*_like` may change device
    return plan.is_foreach || plan.is_factory;
  }
  // torch.jit.trace is still on only in a composite that it records by its parts.
  return at::tracer::impl::is_dispatch_enabled();
}

Stack execute(const Call& call) {
  if (any_stream_defers() && deferring_stream(call).has_value()) {
    return call.plan.is_one_kernel() ? deferring_executor().execute(call)
                                     : call.kernel.compute(call);
  }
  return execute_now(call);
}

} // namespace

Stack Kernel::run(Call call) const {
  inspect(call);
  if (falls_apart(call)) {
    Stack stack = call.arguments.vec();
    call.op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
    return stack;
  }
  judge(call);
  if (any_stream_defers()) {
    judge_deferral(call);
  }
  Stack results = execute(call);
  finish(call, results);
  return results;
}

Stack Kernel::run(
    const c10::OperatorHandle& op, c10::DispatchKeySet keys, Arguments arguments) const {
  return run({op, plan_for(op), *this, keys, arguments});
}

void Kernel::operator()(
    const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
  const OperatorPlan& plan = plan_for(op);
  const std::size_t count = plan.arguments.size();
  Stack results = run({op, plan, *this, keys, torch::jit::last(*stack, count)});
  torch::jit::drop(*stack, count);
  std::ranges::move(results, std::back_inserter(*stack));
}

const OperatorPlan& Kernel::plan_for(const c10::OperatorHandle& op) const {
  const OperatorPlan* plan = plan_.load(std::memory_order_acquire);
  if (plan == nullptr) {
    plan = &plan_of(op, route_, kind_);
    plan_ = serves_any_ ? nullptr : plan;
  }
  return *plan;
}

torch::CppFunction for_dispatcher(std::unique_ptr<Kernel> kernel) {
  return torch::CppFunction::makeFromBoxedFunctor(std::move(kernel));
}

Executor* exchange_executor(Executor* executor) {
  return current_executor.exchange(executor);
}

Stack execute_now(const Call& call) {
  Executor* executor = current_executor.load(std::memory_order_acquire);
  return executor != nullptr && call.plan.is_one_kernel() ? executor->execute(call)
                                                          : compute_now(call);
}

bool passes_values(const at::Tensor& from, const at::Tensor& to) {
  Executor* executor = current_executor.load(std::memory_order_acquire);
  return executor == nullptr || executor->passes_values(from, to);
}

Stack compute_now(const Call& call) {
  const bool undoable = Undo::is_needed_for(call);
  if (!undoable && !call.plan.is_one_kernel()) {
    return call.kernel.compute(call); // its parts take their own turns
  }
  const driver::StreamTurn turn(call.stream(), call.peer_stream());
  if (!undoable) {
    return call.kernel.compute(call);
  }
  const Undo undo(call);
  try {
    return call.kernel.compute(call);
  } catch (const std::exception&) {
    undo.restore();
    throw;
  }
}

} // namespace torchnpu_sim
