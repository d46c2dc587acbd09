#include "launch/rehearsal.h"

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <exception>

#include "device/allocator.h"
#include "device/generator.h"
#include "device/storage_format.h"
#include "launch/aliases.h"
#include "launch/blank_results.h"
#include "launch/deferred_call.h"
#include "launch/kept_tensors.h"
#include "launch/span_overrun.h"

namespace torchnpu_sim {
namespace {

std::span<std::byte> bytes_of(const c10::Storage& storage) {
  const auto address = reinterpret_cast<driver::Address>(storage.data());
  return block_of(storage.data_ptr())->translate(address, storage.nbytes());
}

at::Tensor scratch_copy(const at::Tensor& tensor, bool with_values) {
  if (tensor.is_cpu()) {
    return tensor.unsafeGetTensorImpl()->is_wrapped_number() ? tensor : tensor.clone();
  }
  const at::Tensor copy = unwritten_scratch_like(tensor);
  if (const c10::Storage& storage = tensor.storage();
      copy.storage().data() != nullptr && passes_values(tensor, copy)) {
    const std::span<std::byte> bytes = bytes_of(copy.storage());
    check_host_room(bytes.size(), bytes);
    if (!with_values || block_of(storage.data_ptr())->segment->pool != nullptr) {
      std::ranges::fill(bytes, std::byte{0});
    } else {
      std::ranges::copy(bytes_of(storage), bytes.begin());
    }
  }
  return copy;
}

/// An operator that only writes its operands needs no rehearsal, unless that is to show why its
/// Meta kernel has refused the arguments.
bool is_needed_for(const Call& call) {
  return call.plan.is_aten || !call.op.schema().returns().empty() ||
         call.op.hasKernelForDispatchKey(c10::DispatchKey::Meta);
}

/// Leaves the default generator as it was.
Stack compute_on(const Call& call, const Stack& copies) {
  Call trial = call;
  trial.arguments = copies;
  at::Generator generator = default_generator(static_cast<c10::DeviceIndex>(call.stream().device));
  const auto restore =
      c10::make_scope_exit([&, offset = generator.get_offset()] { generator.set_offset(offset); });
  Stack results = execute_now(trial);
  throw_claimed_overrun();
  return results;
}

/// New memory would not get the old values, which only an `out=` tensor can do without.
void resize_operand(const Call& call, const at::Tensor& operand, const at::Tensor& copy) {
  const bool has_out = std::ranges::any_of(call.op.schema().arguments(), &c10::Argument::is_out);
  if (call.plan.is_aten && !has_out && operand.numel() > 0 && operand.numel() < copy.numel()) {
    refuse_to_defer(call.plan.name, "an in-place operator that makes its operand larger");
  }
  resize_like(operand, copy);
}

Stack rehearse_once(const Call& call, bool with_values) {
  const auto check_not_sparse = [&](const at::Tensor& tensor) {
    if (tensor.layout() != at::kStrided) {
      refuse_to_defer(call.plan.name, "a sparse tensor");
    }
  };
  Stack copies;
  Stack values;
  PointerMap<at::Tensor> operands; // the written ones, by their copies
  {
    const PlainTask task(call.plan.name, StreamTask::Kind::Kernel);
    const RunningTask running(task, call.stream(), /*is_captured=*/true);
    const WithoutModes plain;
    const at::RecordFunctionGuard unprofiled(false);
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      const c10::IValue& value = call.arguments[i];
      if (value.isGenerator() && value.toGenerator().defined()) {
        copies.emplace_back(value.toGenerator().clone());
        continue;
      }
      copies.push_back(map_tensors(value, [&](const at::Tensor& tensor) {
        check_not_sparse(tensor);
        at::Tensor copy = scratch_copy(tensor, with_values);
        if (call.plan.writes(i, call.arguments)) {
          operands.insert(copy.unsafeGetTensorImpl(), tensor);
        }
        return copy;
      }));
    }
    values = compute_on(call, copies);
  }

  for (const c10::IValue& value : copies) {
    for_each_tensor(value, [&](const at::Tensor& copy) {
      const at::Tensor* operand = operands.find(copy.unsafeGetTensorImpl());
      if (operand != nullptr && !operand->is_nested()) {
        resize_operand(call, *operand, copy);
      }
    });
  }
  const auto blank = [&](const at::Tensor& value) -> at::Tensor {
    check_not_sparse(value);
    if (const at::Tensor* operand = operands.find(value.unsafeGetTensorImpl())) {
      return *operand;
    }
    if (value.is_cpu()) {
      refuse_to_defer(call.plan.name, "an operator with a result on the CPU");
    }
    const std::size_t nbytes = value.storage().nbytes();
    c10::DataPtr data = allocate(index_of(value.device()), nbytes);
    return tensor_over(
        {{}, nbytes, std::move(data), device_allocator(), /*resizable=*/true}, value);
  };
  for (c10::IValue& value : values) {
    value = map_tensors(value, blank);
  }
  return values;
}

} // namespace

at::Tensor unwritten_scratch_like(const at::Tensor& tensor) {
  const c10::Storage& storage = tensor.storage();
  const int device = index_of(tensor.device());
  c10::DataPtr data(nullptr, tensor.device());
  if (storage.data() != nullptr && storage.nbytes() > 0) {
    data = pointer_to(
        driver::Driver::get().scratch_allocator(device).allocate(
            storage.nbytes(), driver::selection.streams[device]));
  }
  c10::Storage scratch(
      {}, storage.nbytes(), std::move(data), device_allocator(), /*resizable=*/true);
  if (const std::optional<Format> format = format_of(storage)) {
    set_format(scratch, *format, formatted_rank(storage));
  }
  const c10::InferenceMode usable_in_any_mode(false);
  return tensor_over(std::move(scratch), tensor);
}

Stack rehearse(const Call& call) {
  if (!is_needed_for(call)) {
    return {};
  }
  std::exception_ptr failure;
  for (const bool with_values : {true, false}) { // an input may be filled only before the replay
    try {
      return rehearse_once(call, with_values);
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const c10::NotImplementedError&) {
      throw;
    } catch (const c10::Error&) {
      failure = std::current_exception();
    }
  }
  if (std::optional<Stack> results = blank_results(call)) { // zeros are no pivots for lu_unpack
    return *std::move(results);
  }
  std::rethrow_exception(failure);
}

} // namespace torchnpu_sim
