#include "launch/deferred_call.h"

#include <c10/core/DefaultDtype.h>
#include <c10/util/ScopeExit.h>

#include "device/marker.h"
#include "device/pinned_allocator.h"
#include "launch/blank_results.h"
#include "launch/kept_tensors.h"
#include "launch/kernel_run.h"
#include "launch/rehearsal.h"
#include "launch/span_overrun.h"

namespace torchnpu_sim {
namespace {

/// A kernel takes the values of a host tensor along, unless a copy is to reach its memory.
at::Tensor keep_on_host(const at::Tensor& tensor, bool is_reached) {
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
    return tensor;
  }
  const WithoutModes plain;
  const at::RecordFunctionGuard unprofiled(false);
  const at::Tensor alias = tensor_over(tensor.storage(), tensor);
  return is_reached ? alias : alias.clone();
}

/// Puts a kernel's result where the program has been told that it is.
void deliver(const Call& call, const at::Tensor& value, const at::Tensor& result) {
  if (!value.defined() || !result.defined() || value.is_same(result)) {
    return;
  }
  if (result.is_nested() ? value.storage().nbytes() != result.storage().nbytes()
                         : value.sizes() != result.sizes() || value.dtype() != result.dtype()) {
    refuse_to_defer(call.plan.name, "a result whose shape or dtype only its kernel knows");
  }
  const int device = call.stream().device;
  if (driver::Driver::race_detector() != nullptr) {
    KernelRun(call.plan.name.c_str(), device).note(result, Use::Write);
  }
  if (!passes_values(value, result)) {
    return;
  }
  Aliases aliases(device);
  const at::Tensor from = value.is_cpu() ? value : aliases.to_host(value);
  const at::Tensor to = aliases.to_host(result);
  if (to.is_nested()) {
    std::memcpy(to.storage().mutable_data(), from.storage().data(), to.storage().nbytes());
  } else if (
      to.is_contiguous() && from.is_contiguous() && to.key_set() == from.key_set() &&
      to.numel() > 0) {
    check_host_can_write(to);
    std::memcpy(to.mutable_data_ptr(), from.const_data_ptr(), to.nbytes());
  } else {
    const at::RecordFunctionGuard unprofiled(false);
    const KernelAllocations as_a_kernel(device); // which a plan does not skip
    to.copy_(from);
  }
}

void deliver(const Call& call, const c10::IValue& value, const c10::IValue& result) {
  if (value.isTensor() && result.isTensor()) {
    deliver(call, value.toTensor(), result.toTensor());
  } else if (value.isList() && result.isList()) {
    if (value.toListRef().size() != result.toListRef().size()) {
      refuse_to_defer(call.plan.name, "a list of results whose length only its kernel knows");
    }
    for (std::size_t i = 0; i < value.toListRef().size(); ++i) {
      deliver(call, value.toListRef()[i], result.toListRef()[i]);
    }
  }
}

/// The switches of the whole process that decide the dtypes and shapes of results.
struct Switches {
  caffe2::TypeMeta default_dtype = c10::get_default_dtype();
  bool compatible = compatible_impl();

  bool operator==(const Switches&) const = default;
  void apply() const {
    c10::set_default_dtype(default_dtype);
    set_compatible_impl(compatible);
  }
};

/// A judged call with its addresses, shapes and scalars frozen.
class DeferredCall final : public StreamTask {
 public:
  DeferredCall(const Call& call, const Stack& results)
      : StreamTask(call.kernel.name_of(call), Kind::Kernel),
        op_(call.op),
        op_name_(call.op.operator_name()),
        kernel_life_(call.kernel.life()),
        call_{op_, call.plan, call.kernel, call.keys, {}, call.device, call.other_device},
        skips_rules_(!rules_apply()) {
    may_draw = call.plan.draws_random_numbers;
    KeptTensors kept(*this);
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      arguments_.push_back(map_tensors(call.arguments[i], [&](const at::Tensor& tensor) {
        return keep_argument(kept, call, i, tensor);
      }));
    }
    for (const c10::IValue& result : results) {
      results_.push_back(map_tensors(result, [&](const at::Tensor& tensor) {
        return tensor.is_cpu() ? at::Tensor() : kept.keep(tensor, "a result", /*written=*/true);
      }));
    }
    for (const driver::Address address : call.kernel.addresses_in(call)) {
      kept.keep(address);
    }
    call_.arguments = arguments_;
    call_.operand_keys = call.operand_keys;
    call_.operands = call.operands;
    call_.memory_format = call.memory_format;
  }

  bool run(driver::Stream /*stream*/) override {
    TORCH_CHECK(
        !kernel_life_.expired() &&
            (call_.plan.is_aten || c10::Dispatcher::singleton().findSchema(op_name_) == op_),
        c10::str(name, " was captured at ", site.str(), ", but has been unregistered since."));
    const WithoutModes plain;
    std::optional<SkipRules> as_it_was_given;
    if (skips_rules_) {
      as_it_was_given.emplace();
    }
    const Stack values = execute();
    for (std::size_t i = 0; i < results_.size(); ++i) {
      deliver(call_, values[i], results_[i]);
    }
    return true;
  }

 private:
  Stack execute() const {
    const Switches present;
    const auto restore = c10::make_scope_exit([&] {
      if (present != switches_) {
        present.apply();
      }
    });
    if (present != switches_) {
      switches_.apply();
    }
    try {
      Stack values = execute_now(call_);
      throw_claimed_overrun();
      return values;
    } catch (c10::Error& error) {
      error.add_context(c10::str("This is ", name, ", which was launched at ", site.str()));
      throw;
    }
  }

  static at::Tensor keep_argument(
      KeptTensors& kept, const Call& call, std::size_t index, const at::Tensor& tensor) {
    const bool written = call.plan.writes(index, call.arguments);
    if (tensor.is_cpu()) {
      return keep_on_host(
          tensor, written || (call.plan.is_transfer && is_pinned(tensor.storage().data())));
    }
    if (call.plan.is_factory && !written && tensor.layout() == at::kStrided) {
      return unwritten_scratch_like(tensor); // it only lends its shape, and may be freed
    }
    return kept.keep(tensor, "argument '" + call.plan.arguments[index].name + "'", written);
  }

  const c10::OperatorHandle op_;
  const c10::OperatorName op_name_;
  const std::weak_ptr<void> kernel_life_;
  Stack arguments_;
  Stack results_;
  Call call_;
  const bool skips_rules_;
  const Switches switches_;
};

/// What torch's norms and bags return for their gradients has other shapes and dtypes on Meta than
/// on the CPU. They are known by their many results.
bool meta_may_differ(const Call& call) {
  return call.plan.is_aten && call.plan.return_count >= 3;
}

class DeferringExecutor final : public Executor {
 public:
  Stack execute(const Call& call) override {
    const driver::Stream stream = deferring_stream(call).value_or(call.stream());
    const driver::Stream peer = stream == call.stream() ? call.peer_stream() : call.stream();
    std::optional<Stack> results = meta_may_differ(call) ? std::nullopt : blank_results(call);
    if (!results.has_value()) {
      results = rehearse(call);
    }
    if (peer != stream) {
      stream_wait(stream, mark(peer));
    }
    submit(stream, std::make_shared<DeferredCall>(call, *results));
    if (peer != stream) {
      stream_wait(peer, mark(stream));
    }
    return *std::move(results);
  }
};

c10::impl::LocalDispatchKeySet plain_keys() {
  c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  keys.included_ = c10::default_included_set;
  keys.excluded_ = c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView |
                   c10::python_ks;
  return keys;
}

} // namespace

WithoutModes::WithoutModes() : keys_(plain_keys()) {}

Executor& deferring_executor() {
  static auto* const instance = new DeferringExecutor;
  return *instance;
}

} // namespace torchnpu_sim
