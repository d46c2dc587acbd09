#include "plan/planned_call.h"

#include "device/synchronize.h"
#include "driver/stream_turn.h"
#include "launch/kernel_run.h"
#include "plan/guesses.h"
#include "plan/miniature.h"
#include "plan/upper_bounds.h"

namespace torchnpu_sim::plan {
namespace {

/// Calls `visit` with the index and the tensor of each result that is no operand.
template <class Visit>
void for_each_new_result(const Call& call, const Stack& results, const Visit& visit) {
  PointerMap<bool> written;
  if (!results.empty()) {
    call.for_each_written([&](const at::Tensor& tensor) {
      if (written.find(tensor.unsafeGetTensorImpl()) == nullptr) {
        written.insert(tensor.unsafeGetTensorImpl(), true);
      }
    });
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    for_each_tensor(results[i], [&](const at::Tensor& tensor) {
      if (written.find(tensor.unsafeGetTensorImpl()) == nullptr) {
        visit(i, tensor);
      }
    });
  }
}

bool could_stem_from_values(const std::exception& error) {
  return dynamic_cast<const c10::NotImplementedError*>(&error) == nullptr &&
         !speaks_of_types(error);
}

} // namespace

PlannedCall::PlannedCall(const Call& call) : call_(call), role_(role_of(call)) {
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const bool writes = call.plan.writes(i, call.arguments);
    for_each_tensor(call.arguments[i], [&](const at::Tensor& tensor) {
      writes_large_ |= writes && !tensor.is_cpu() && is_large(tensor);
      if (call.plan.is_factory && !writes) {
        return;
      }
      Content content = content_of(tensor);
      if (writes && role_.overwrites(call, i)) { // but hollow gaps would leave it hollow
        const bool stays = content == Content::Hollow && !tensor.is_non_overlapping_and_dense();
        content = stays ? content : Content::Known;
      }
      inputs_ = std::max(inputs_, content);
      has_made_up_integers_ |= content != Content::Known && !tensor.is_floating_point();
      if (call.plan.arguments[i].selects) {
        selectors_ = std::max(selectors_.value_or(content), content);
      }
    });
  }
}

Stack PlannedCall::carry_out(bool wants_to_skip, Compute compute) {
  const bool is_made_up = wants_to_skip || inputs_ != Content::Known;
  std::shared_ptr<const Prediction> prediction = is_made_up ? predict(call_) : nullptr;
  record_read(prediction != nullptr);
  if (wants_to_skip) {
    prediction = prediction != nullptr ? prediction : predict_upper_bound(call_);
    if (prediction != nullptr) {
      return skip(*prediction);
    }
    guess_small_inputs();
  }
  std::optional<Stack> results = try_computing(compute, [&] { return prediction != nullptr; });
  if (!results.has_value()) {
    return skip(*prediction);
  }
  pass_on_content(*results);
  return std::move(*results);
}

void PlannedCall::record_read(bool results_were_predicted) const {
  if (inputs_ == Content::Known) {
    return;
  }
  const bool is_on_device = call_.device.has_value();
  if (role_.copies) {
    const c10::IValue& target = call_.arguments[0];
    if (is_on_device && target.isTensor() && target.toTensor().is_cpu()) {
      record_guess_read(call_.plan.name);
    }
  } else if (role_.reads_values && !results_were_predicted) {
    // A guess on the host was recorded when it came there.
    const Content deciding = selectors_.value_or(inputs_);
    if (deciding == Content::Hollow || (is_on_device && deciding == Content::Guessed)) {
      const bool is_the_programs = !driver::SuspendRules::active(); // and not, say, a repr's
      record_guess_read(
          call_.plan.name, is_the_programs && call_.op.hasTag(at::Tag::dynamic_output_shape));
    }
  }
}

std::optional<Stack> PlannedCall::try_computing(
    Compute compute, c10::function_ref<bool()> may_fail) const {
  const std::int64_t errors = driver::errors_found_by_this_thread();
  try {
    return compute();
  } catch (const std::exception& error) {
    const bool is_the_chips = driver::errors_found_by_this_thread() != errors;
    if (inputs_ == Content::Known || is_the_chips || !could_stem_from_values(error) ||
        !may_fail()) {
      throw;
    }
    return std::nullopt;
  }
}

void PlannedCall::guess_small_inputs() const {
  for (const c10::IValue& argument : call_.arguments) {
    for_each_tensor(argument, [](const at::Tensor& tensor) {
      if (tensor.key_set().has(c10::DispatchKey::Dense) && !is_large(tensor) &&
          content_of(tensor) == Content::Hollow) {
        make_up(tensor);
      }
    });
  }
}

void PlannedCall::pass_on_content(const Stack& results) const {
  const auto mark = [&](const at::Tensor& tensor) {
    const bool is_hollow = !tensor.is_cpu() && is_large(tensor);
    set_content(tensor, is_hollow ? Content::Hollow : std::min(inputs_, Content::Guessed));
  };
  call_.for_each_written(mark);
  for_each_new_result(call_, results, [&](std::size_t, const at::Tensor& result) { mark(result); });
}

Stack PlannedCall::skip(const Prediction& prediction, std::vector<at::Tensor> allocated) {
  was_skipped_ = true;
  const c10::Device device = call_.device.value_or(c10::kCPU);
  Stack results = blank_results(call_, prediction, [&](const at::Tensor& meta) {
    const auto same = std::ranges::find_if(allocated, [&](const at::Tensor& tensor) {
      return tensor.defined() && tensor.sizes() == meta.sizes() && tensor.dtype() == meta.dtype();
    });
    return same != allocated.end() ? std::exchange(*same, {}) : blank_like(meta, device);
  });
  if (!device.is_cpu()) {
    show_to_the_watchers(results);
  }

  bool tells_the_host = false;
  const auto make_up_as = [&](std::string_view name, const at::Tensor& tensor) {
    make_up_result(call_, name, tensor);
    tells_the_host |= device.is_cpu() && content_of(tensor) == Content::Guessed;
  };
  for (std::size_t i = 0; i < call_.arguments.size(); ++i) {
    if (call_.plan.writes(i, call_.arguments)) {
      for_each_tensor(call_.arguments[i], [&](const at::Tensor& tensor) {
        const bool is_hollow = is_large(tensor) || content_of(tensor) == Content::Hollow;
        if (role_.overwrites(call_, i) && (!is_hollow || tensor.is_non_overlapping_and_dense())) {
          make_up_as(call_.plan.arguments[i].name, tensor);
        } else { // it keeps its values, so that a flag for overflow stays unset
          set_content(tensor, is_hollow ? Content::Hollow : Content::Guessed);
        }
      });
    }
  }
  for_each_new_result(call_, results, [&](std::size_t i, const at::Tensor& result) {
    make_up_as(call_.op.schema().returns()[i].name(), result);
  });
  if (tells_the_host) {
    record_guess_read(call_.plan.name);
  }
  return results;
}

/// The profiler and the sanitizer see a skipped kernel as they would a computed one.
void PlannedCall::show_to_the_watchers(const Stack& results) const {
  const driver::Stream own = call_.stream();
  const driver::Stream stream = call_.peer_stream(); // a copy between devices runs on its source's
  const bool has_peer = stream != own;
  const driver::StreamTurn turn(own, stream);
  if (has_peer) {
    stream_wait(stream, clock_of(own));
  }
  KernelRun run(call_.plan.name.c_str(), stream.device);
  for (std::size_t i = 0; run.sanitizing() && i < call_.arguments.size(); ++i) {
    const Use read = call_.plan.is_factory ? Use::ShapeOnly : Use::Read;
    const Use use = call_.plan.writes(i, call_.arguments) ? Use::Write : read;
    for_each_tensor(call_.arguments[i], [&](const at::Tensor& tensor) {
      tensor.is_cpu() && role_.copies ? run.note_if_pinned(tensor, use) : run.note(tensor, use);
    });
  }
  for_each_new_result(
      call_, results, [&](std::size_t, const at::Tensor& result) { run.note(result, Use::Write); });
  if (has_peer) {
    stream_wait(own, clock_of(stream));
  }
}

bool has_large_results(const Prediction& prediction) {
  bool is_any_large = std::ranges::any_of(prediction.written, is_large);
  for (const c10::IValue& result : prediction.results) {
    for_each_tensor(result, [&](const at::Tensor& tensor) { is_any_large |= is_large(tensor); });
  }
  return is_any_large;
}

} // namespace torchnpu_sim::plan
