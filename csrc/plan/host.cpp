#include "plan/host.h"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include <fstream>
#include <mutex>

#include "launch/host_allocator.h"
#include "launch/pipeline.h"
#include "plan/guesses.h"
#include "plan/planned_call.h"

namespace torchnpu_sim::plan {
namespace {

using c10::DispatchKey;

/// So much synthetic data is real, and so is a mapped file of this size: 256 MiB.
std::size_t allowance() {
  return limits().numbers * 1024;
}

bool is_large_and_floating(const at::Tensor& tensor) {
  return tensor.is_floating_point() && is_large(tensor);
}

/// torch.load and safetensors map a file privately, and for writing. The datasets of numpy and
/// Arrow, and the batches of a loader's workers, are shared mappings.
bool is_in_a_large_checkpoint(const at::Tensor& tensor) {
  if (tensor.storage().resizable()) {
    return false;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.const_data_ptr());
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const std::uintptr_t begin = std::strtoull(line.c_str(), &rest, 16);
    const std::uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    if (begin <= address && address < end) {
      const bool is_of_a_file = line.find('/') != std::string::npos;
      return is_of_a_file && std::string_view(rest).starts_with(" rw-p") &&
             end - begin > allowance();
    }
  }
  return false;
}

bool fills_weights(const Call& call) {
  const Role& role = role_of(call);
  if (!(role.initialises || role.copies) || !call.arguments[0].isTensor()) {
    return false;
  }
  const at::Tensor& target = call.arguments[0].toTensor();
  if (!is_large_and_floating(target)) {
    return false;
  }
  if (target.requires_grad()) {
    return true;
  }
  if (role.copies) { // a model may be cast before anything has been written to it
    const at::Tensor& source = call.arguments[1].toTensor();
    return source.requires_grad() && source.is_leaf();
  }
  if (content_of(target) == Content::Hollow) {
    return true;
  }
  static std::atomic<std::size_t> filled = 0;
  if (filled + target.nbytes() <= allowance()) {
    filled += target.nbytes();
    return false;
  }
  record_guess_read(call.plan.name); // it may be data, and numpy would read it unseen
  return true;
}

bool converts_a_checkpoint(const Call& call) {
  bool reads_one = false;
  for (const c10::IValue& argument : call.arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      reads_one = reads_one || (is_large_and_floating(tensor) && is_in_a_large_checkpoint(tensor));
    });
  }
  const std::shared_ptr<const Prediction> prediction = reads_one ? predict(call) : nullptr;
  return prediction != nullptr && has_large_results(*prediction);
}

thread_local constinit bool is_in_a_host_call = false;

class CpuKernel final : public Kernel {
 public:
  CpuKernel() : Kernel(Route::Aliased, TensorKind::Dense) {}

  Stack compute(const Call& call) const override {
    Stack stack = call.arguments.vec();
    call.op.redispatchBoxed(call.keys, &stack);
    return stack;
  }
};

/// Stands at BackendSelect, which every thread's calls pass just above their backend's kernel.
class HostWatcher final : public c10::OperatorKernel {
 public:
  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
    keys = keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, DispatchKey::BackendSelect);
    if (keys.highestPriorityTypeId() != DispatchKey::CPU || is_in_a_host_call ||
        KernelAllocations::active() || at::in_parallel_region()) {
      return op.redispatchBoxed(keys, stack);
    }
    is_in_a_host_call = true;
    const auto leave = c10::make_scope_exit([] { is_in_a_host_call = false; });
    std::call_once(has_plan_, [&] { plan_ = &plan_of(op, Route::Aliased, TensorKind::Dense); });
    const OperatorPlan& plan = *plan_;
    const std::size_t count = plan.arguments.size();
    const Call call{op, plan, kernel_, keys, torch::jit::last(*stack, count)};
    PlannedCall planned(call);
    const bool wants_to_skip =
        planned.lacks_memory() || fills_weights(call) || converts_a_checkpoint(call);
    Stack results = planned.carry_out(wants_to_skip, [&] { return kernel_.compute(call); });
    torch::jit::drop(*stack, count);
    std::ranges::move(results, std::back_inserter(*stack));
  }

 private:
  CpuKernel kernel_;
  mutable std::once_flag has_plan_;
  mutable const OperatorPlan* plan_ = nullptr;
};

bool touches_values(const c10::OperatorHandle& op) {
  const c10::OperatorName& name = op.operator_name();
  const auto is_viewed = [](const c10::Argument& argument) {
    return argument.alias_info() != nullptr && !argument.alias_info()->isWrite();
  };
  if (name.name == "aten::copy_") { // a composite that copies by itself
    return name.overload_name.empty();
  }
  return op.hasKernelForDispatchKey(DispatchKey::CPU) &&
         !op.hasKernelForDispatchKey(DispatchKey::BackendSelect) &&
         !op.hasTag(at::Tag::inplace_view) && !facts::has(name, facts::Trait::MetadataOnly) &&
         name.name != "aten::set_" && name.name != "aten::is_set_to" &&
         std::ranges::none_of(op.schema().arguments(), is_viewed);
}

} // namespace

void watch_the_host() {
  auto* library = new torch::Library( // for ever
      torch::Library::IMPL, "aten", DispatchKey::BackendSelect, __FILE__, __LINE__);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = facts::aten_name(name) ? dispatcher.findSchema(name) : std::nullopt;
    if (op.has_value() && touches_values(*op)) {
      library->impl(
          c10::toString(name).c_str(),
          torch::CppFunction::makeFromBoxedFunctor(std::make_unique<HostWatcher>()));
    }
  }
}

} // namespace torchnpu_sim::plan
