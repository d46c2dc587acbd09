#include "plan/executor.h"

#include <ATen/EmptyTensor.h>

#include "driver/stream_turn.h"
#include "launch/handwritten_kernel.h"
#include "launch/kernel_run.h"
#include "launch/launch_watcher.h"
#include "plan/flops.h"
#include "plan/host.h"
#include "plan/miniature.h"
#include "plan/planned_call.h"

namespace torchnpu_sim::plan {
namespace {

// Note [Skipping a handwritten kernel]
// Such a kernel checks its arguments, allocates its results, and only then makes a Launch. So it
// runs up to that point, which keeps its refusals and the order of its allocations, and is left by
// an exception. One that never launches is made of other calls, which are planned one by one.
class StopAtLaunch final : public LaunchWatcher {
 public:
  struct Stopped {}; // no std::exception, which a kernel might catch

  explicit StopAtLaunch(bool must_stop) : must_stop_(must_stop) {}

  void allocated(const at::Tensor& tensor) override {
    if (!has_launched) {
      must_stop_ |= is_large(tensor);
      tensors.push_back(tensor);
    }
  }
  void launching() override {
    if (!has_launched && must_stop_) {
      throw Stopped{}; // NOLINT(bugprone-std-exception-baseclass)
    }
    has_launched = true;
    tensors.clear();
  }

  std::vector<at::Tensor> tensors;
  bool has_launched = false;

 private:
  bool must_stop_;
};

/// An extension's operator may have no Meta kernel, yet leave no doubt about what it returns.
std::shared_ptr<const Prediction> predict_from(
    const Call& call, const std::vector<at::Tensor>& allocated) {
  const auto meta_like = [](const at::Tensor& tensor) -> at::Tensor {
    return at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
  };
  auto prediction = std::make_shared<Prediction>();
  call.for_each_written([&](const at::Tensor& t) { prediction->written.push_back(meta_like(t)); });
  const std::vector<c10::Argument>& returns = call.op.schema().returns();
  if (returns.empty()) {
    return prediction;
  }
  const auto& candidates = returns[0].alias_info() != nullptr ? prediction->written : allocated;
  if (returns.size() > 1 || candidates.size() != 1 ||
      returns[0].type()->kind() != c10::TypeKind::TensorType) {
    return nullptr;
  }
  prediction->results = {candidates[0].is_meta() ? candidates[0] : meta_like(candidates[0])};
  return prediction;
}

std::vector<driver::Address> pointers_of(const Call& call) {
  std::vector<driver::Address> pointers = call.kernel.addresses_in(call);
  for (const c10::IValue& argument : call.arguments) {
    for_each_tensor(
        argument, [&](const at::Tensor& tensor) { pointers.push_back(address_of(tensor)); });
  }
  return pointers;
}

/// Such a mask is as made up as one that stems from large numbers, and dropout draws many.
bool draws_a_large_mask(const Call& call) {
  return role_of(call).name == "bernoulli_" &&
         call.arguments[0].toTensor().nbytes() > limits().numbers;
}

class PlanExecutor final : public Executor {
 public:
  Stack execute(const Call& call) override {
    if (!call.arguments.empty() && call.arguments[0].isCapsule()) { // of AscendC or Triton
      return execute_on_pointers(call);
    }
    PlannedCall planned(call);
    if (dynamic_cast<const HandwrittenKernel*>(&call.kernel) != nullptr) {
      return execute_handwritten(call, planned);
    }
    bool wants_to_skip = planned.lacks_memory() || draws_a_large_mask(call);
    if (!wants_to_skip && call.plan.may_allocate) {
      const std::shared_ptr<const Prediction> prediction = predict(call);
      wants_to_skip = prediction != nullptr && has_large_results(*prediction);
    }
    if (wants_to_skip && looks_mistaken(call)) {
      Stack results = compute_now(call);
      planned.pass_on_content(results);
      return results;
    }
    Stack results = planned.carry_out(wants_to_skip, [&] { return compute_now(call); });
    count(planned.was_skipped(), flops_of(call, results));
    return results;
  }

  bool passes_values(const at::Tensor& from, const at::Tensor& to) override {
    const Content content = content_of(from);
    set_content(to, content);
    return content != Content::Hollow;
  }

  Counters counters() const { return {launches_, skipped_, flops_}; }

 private:
  void count(bool was_skipped, double flops) {
    ++launches_;
    skipped_ += was_skipped ? 1 : 0;
    flops_ += flops;
  }

  /// See Note [Skipping a handwritten kernel].
  Stack execute_handwritten(const Call& call, PlannedCall& planned) {
    std::optional<Stack> results;
    std::vector<at::Tensor> allocated;
    {
      StopAtLaunch watcher(planned.lacks_memory());
      const auto may_fail = [&] {
        return (watcher.has_launched || planned.has_made_up_integers()) && predict(call) != nullptr;
      };
      try {
        results = planned.try_computing([&] { return compute_now(call); }, may_fail);
      } catch (const StopAtLaunch::Stopped&) {
        results.reset();
      }
      if (results.has_value() && !watcher.has_launched) {
        return std::move(*results);
      }
      allocated = std::move(watcher.tensors);
    }
    if (results.has_value()) {
      planned.pass_on_content(*results);
    } else {
      results = skip_handwritten(call, planned, std::move(allocated));
    }
    count(planned.was_skipped(), flops_of(call, *results));
    return std::move(*results);
  }

  static Stack skip_handwritten(
      const Call& call, PlannedCall& planned, std::vector<at::Tensor> allocated) {
    std::shared_ptr<const Prediction> prediction = predict(call);
    prediction = prediction != nullptr ? prediction : predict_from(call, allocated);
    if (prediction != nullptr) {
      return planned.skip(*prediction, std::move(allocated));
    }
    allocated.clear();
    planned.guess_small_inputs();
    LaunchWatcher lets_it_launch;
    Stack results = compute_now(call);
    planned.pass_on_content(results);
    return results;
  }

  /// Nothing says what such a kernel writes, and its checks would take a guess for a mistake. So it
  /// runs only on known memory. If it is skipped, what nothing has written yet counts as a result.
  Stack execute_on_pointers(const Call& call) {
    std::vector<driver::BlockRef> blocks;
    bool can_run = true;
    for (const driver::Address pointer : pointers_of(call)) {
      if (driver::BlockRef block = driver::Driver::get().find_block(pointer)) {
        const std::optional<Content> content = content_of(*block, 0, block->requested);
        const std::size_t limit = content.has_value() ? limits().indices : limits().numbers;
        can_run &= content.value_or(Content::Known) == Content::Known && block->requested <= limit;
        blocks.push_back(std::move(block));
      }
    }
    Stack results;
    if (can_run) {
      results = compute_now(call);
    } else {
      const driver::StreamTurn turn(call.stream());
      const KernelRun run(call.plan.name.c_str(), call.stream().device);
    }
    for (const driver::BlockRef& block : blocks) {
      const std::optional<Content> old = content_of(*block, 0, block->requested);
      if (!old.has_value()) {
        set_content(*block, 0, block->requested, can_run ? Content::Known : Content::Hollow);
      } else if (old == Content::Known && !can_run) {
        set_content(*block, 0, block->requested, Content::Guessed);
      }
    }
    count(!can_run, 0);
    return results;
  }

  std::atomic<std::int64_t> launches_ = 0;
  std::atomic<std::int64_t> skipped_ = 0;
  std::atomic<double> flops_ = 0;
};

PlanExecutor& executor() {
  static auto* const instance = new PlanExecutor;
  return *instance;
}

} // namespace

void start() {
  if (!driver::is_planning.exchange(true)) {
    exchange_executor(&executor());
    watch_the_host();
  }
}

Counters counters() {
  return executor().counters();
}

} // namespace torchnpu_sim::plan
