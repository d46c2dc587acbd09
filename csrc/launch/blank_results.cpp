#include "launch/blank_results.h"

#include <ATen/EmptyTensor.h>
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <unordered_map>

#include "device/allocator.h"
#include "driver/findings.h"
#include "launch/aliases.h"
#include "launch/call_signature.h"
#include "launch/chip/chip_kernel.h"
#include "launch/handwritten_kernel.h"
#include "launch/host_allocator.h"

namespace torchnpu_sim {
namespace {

/// The arguments of a call with meta tensors, but for the CPU tensors whose values a kernel reads.
Stack meta_arguments(const Call& call, std::vector<at::Tensor>& written) {
  using Kind = OperatorPlan::Argument::Kind;
  Stack stack;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const OperatorPlan::Argument& argument = call.plan.arguments[i];
    const bool writes = call.plan.writes(i, call.arguments);
    const auto to_meta = [&](const at::Tensor& tensor) -> at::Tensor {
      const bool is_number = tensor.unsafeGetTensorImpl()->is_wrapped_number();
      if (!writes && (is_number || argument.must_be_on_cpu)) {
        return tensor;
      }
      TORCH_CHECK(tensor.key_set().has(c10::DispatchKey::Dense));
      const at::Tensor meta =
          at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
      return writes ? written.emplace_back(meta) : meta;
    };
    if (argument.kind == Kind::Device) {
      stack.emplace_back(c10::Device(c10::kMeta));
    } else if (argument.kind == Kind::Generator) {
      stack.emplace_back();
    } else {
      stack.push_back(map_tensors(call.arguments[i], to_meta));
    }
  }
  return stack;
}

std::shared_ptr<const Prediction> ask_meta(const Call& call) {
  // The Meta kernel's own calls are not the user's: no mode, autocast or profiler may see them.
  using at::impl::PythonTorchFunctionTLS;
  const auto restore = c10::make_scope_exit([state = PythonTorchFunctionTLS::get_disabled_state()] {
    PythonTorchFunctionTLS::set_disabled_state(state);
  });
  PythonTorchFunctionTLS::set_disabled_state(at::impl::TorchFunctionDisabledState::ALL_DISABLED);
  const c10::impl::ExcludeDispatchKeyGuard below_autograd(
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
  const at::RecordFunctionGuard unprofiled(false);

  const auto meta_kernel = [&](Stack& stack) {
    constexpr c10::DispatchKeySet kMeta(c10::DispatchKey::Meta);
    const auto* handwritten = dynamic_cast<const HandwrittenKernel*>(&call.kernel);
    if (handwritten != nullptr && handwritten->own_meta.isValid()) {
      handwritten->own_meta.callBoxed(call.op, kMeta, &stack);
    } else {
      call.op.redispatchBoxed(kMeta, &stack);
    }
  };
  const std::int64_t errors = driver::errors_found_by_this_thread();
  try {
    auto prediction = std::make_shared<Prediction>();
    prediction->results = meta_arguments(call, prediction->written);
    if (call.device.has_value() && call.plan.route == Route::Aliased) {
      call_as_the_chip(call, prediction->results, meta_kernel);
    } else {
      meta_kernel(prediction->results);
    }
    if (call.device.has_value()) {
      give_the_chips_layout(call.plan, prediction->results);
    }
    return prediction;
  } catch (const std::exception& error) {
    if (driver::errors_found_by_this_thread() != errors) {
      throw; // a formula has applied the chip's limits, and the refusal is counted
    }
    const std::string_view message = error.what();
    if (message.starts_with("KeyboardInterrupt") || message.starts_with("SystemExit")) {
      throw; // a signal has reached a Meta kernel in Python
    }
    return nullptr;
  }
}

/// Freeing a prediction may take the interpreter's lock, so none is freed under this one.
class PredictionCache {
 public:
  std::shared_ptr<const Prediction> get(std::string signature, const Call& call) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = entries_.find(signature); known != entries_.end()) {
        return known->second;
      }
    }
    std::shared_ptr<const Prediction> prediction = ask_meta(call);
    Entries dropped;
    const std::scoped_lock lock(mutex_);
    if (bytes_ > kMostSignatureBytes) {
      dropped.swap(entries_);
      bytes_ = 0;
    }
    bytes_ += signature.size();
    entries_.try_emplace(std::move(signature), prediction);
    return prediction;
  }

 private:
  using Entries = std::unordered_map<std::string, std::shared_ptr<const Prediction>>;
  static constexpr std::size_t kMostSignatureBytes = std::size_t{8} << 20;

  std::mutex mutex_;
  Entries entries_;
  std::size_t bytes_ = 0;
};

c10::DataPtr blank_bytes(std::size_t nbytes, c10::Device device) {
  return device.is_cpu() ? host_allocator()->allocate(nbytes) : allocate(index_of(device), nbytes);
}

} // namespace

std::shared_ptr<const Prediction> predict(const Call& call) {
  static auto* const cache = new PredictionCache;
  std::optional<std::string> signature = signature_of(call);
  return signature.has_value() ? cache->get(std::move(*signature), call) : ask_meta(call);
}

void resize_like(const at::Tensor& operand, const at::Tensor& meta) {
  if (operand.sizes() == meta.sizes() && operand.strides() == meta.strides()) {
    return;
  }
  const c10::Storage& storage = operand.storage();
  const std::size_t nbytes = at::detail::computeStorageNbytes(
      meta.sizes(), meta.strides(), meta.itemsize(), operand.storage_offset());
  if (meta.numel() > 0 && nbytes > storage.nbytes()) {
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    storage.set_data_ptr_noswap(blank_bytes(nbytes, operand.device()));
    storage.set_nbytes(nbytes);
  }
  set_geometry(operand, meta.sizes(), meta.strides(), operand.storage_offset());
}

at::Tensor blank_like(const at::Tensor& meta, c10::Device device) {
  const std::size_t nbytes = meta.storage().nbytes();
  c10::Allocator* allocator = device.is_cpu() ? host_allocator() : device_allocator();
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage({}, nbytes, blank_bytes(nbytes, device), allocator, /*resizable=*/true),
      c10::DispatchKeySet(device.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1),
      meta.dtype());
  set_geometry(tensor, meta.sizes(), meta.strides(), meta.storage_offset());
  return tensor;
}

Stack blank_results(
    const Call& call,
    const Prediction& prediction,
    c10::function_ref<at::Tensor(const at::Tensor& meta)> make) {
  PointerMap<at::Tensor> operands; // by their meta tensors
  auto meta = prediction.written.begin();
  call.for_each_written([&](const at::Tensor& operand) {
    resize_like(operand, *meta);
    operands.insert((meta++)->unsafeGetTensorImpl(), operand);
  });
  Stack results;
  for (const c10::IValue& result : prediction.results) {
    results.push_back(map_tensors(result, [&](const at::Tensor& tensor) {
      const at::Tensor* operand = operands.find(tensor.unsafeGetTensorImpl());
      return operand != nullptr ? *operand : make(tensor);
    }));
  }
  return results;
}

std::optional<Stack> blank_results(const Call& call) {
  const std::shared_ptr<const Prediction> prediction = predict(call);
  if (prediction == nullptr) {
    return std::nullopt;
  }
  const c10::Device device = npu(call.stream().device);
  return blank_results(
      call, *prediction, [&](const at::Tensor& meta) { return blank_like(meta, device); });
}

} // namespace torchnpu_sim
