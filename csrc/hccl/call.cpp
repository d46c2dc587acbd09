#include "hccl/call.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <atomic>
#include <utility>

#include "device/allocator.h"
#include "device/counted_errors.h"
#include "device/device.h"
#include "device/synchronize.h"
#include "driver/planning.h"
#include "hccl/planning.h"
#include "launch/deferred_call.h"
#include "launch/kept_tensors.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim::hccl {
namespace {

c10::Stream after_current_stream(driver::Stream stream) {
  stream_wait(stream, mark(driver::selection.stream(stream.device)));
  return to_c10(stream);
}

/// Whether the tensor's bytes are its values, in order.
bool is_plain(const at::Tensor& tensor) {
  return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg() &&
         !tensor._is_zerotensor();
}

void finish(const Started::Deferred& call) {
  if (const std::shared_ptr<BackgroundWork> work = call.work) {
    work->finish();
    if (const std::exception_ptr failure = work->failure()) {
      std::rethrow_exception(failure);
    }
  }
}

} // namespace

int take_hccl_stream() {
  static std::atomic<unsigned> taken = 0;
  return driver::kFirstHcclStream + static_cast<int>(taken++ % driver::kStreamsPerPool);
}

Call::Call(const char* name, c10::Device device, int stream_id)
    : name_(name),
      stream_{index_of(device), stream_id},
      on_own_stream_(after_current_stream(stream_)) {
  if (!defers(stream_)) {
    run_.emplace(name, stream_.device);
  }
}

at::Tensor Call::read(const at::Tensor& tensor, Strides strides) {
  return add(tensor, strides, /*read=*/true, /*written=*/false);
}

at::Tensor Call::write(const at::Tensor& tensor, Strides strides) {
  return add(tensor, strides, /*read=*/false, /*written=*/true);
}

at::Tensor Call::update(const at::Tensor& tensor) {
  return add(tensor, Strides::Contiguous, /*read=*/true, /*written=*/true);
}

Tensors Call::read(const Tensors& tensors, Strides strides) {
  Tensors flat;
  for (const at::Tensor& tensor : tensors) {
    flat.push_back(read(tensor, strides));
  }
  return flat;
}

Tensors Call::write(const Tensors& tensors, Strides strides) {
  Tensors flat;
  for (const at::Tensor& tensor : tensors) {
    flat.push_back(write(tensor, strides));
  }
  return flat;
}

void Call::check(const at::Tensor& tensor, Strides strides) const {
  TORCH_CHECK_VALUE(
      is_on(npu(device()), tensor.device(), name()),
      name(),
      ": all tensors must be on ",
      npu(device()),
      ", but one is on ",
      tensor.device());
  TORCH_CHECK_VALUE(
      tensor.layout() == at::kStrided && !tensor.is_nested(),
      name(),
      ": tensors must be dense, not sparse or nested");
  if (strides == Strides::Contiguous && rules_apply() &&
      !tensor.is_contiguous(tensor.suggest_memory_format())) {
    refuse(
        name(),
        "a tensor that is not contiguous is not supported",
        "Accepted: tensor.contiguous()");
  }
}

at::Tensor Call::add(const at::Tensor& tensor, Strides strides, bool read, bool written) {
  check(tensor, strides);
  if (written) {
    at::assert_no_internal_overlap(tensor);
  }
  at::Tensor alias = run_.has_value() ? run_->alias(tensor, Use::ShapeOnly) : at::Tensor();
  const bool is_staged = !alias.defined() || !is_plain(alias);
  at::Tensor flat = is_staged
                        ? at::Tensor(at::detail::empty_cpu({tensor.numel()}, tensor.scalar_type()))
                        : alias.view({alias.numel()});
  if (written) {
    results_.push_back(tensor);
  }
  operands_.push_back({tensor, std::move(alias), flat, read, written, is_staged});
  return flat;
}

bool Call::plan(const char* name, const std::vector<Operand>& operands) {
  Tensors read;
  Tensors written;
  for (const Operand& operand : operands) {
    if (operand.read) {
      read.push_back(operand.tensor);
    }
    if (operand.written) {
      written.push_back(operand.tensor);
    }
  }
  return plan_call(name, read, written);
}

std::shared_ptr<BackgroundWork> Call::begin(
    KernelRun& run,
    std::vector<Operand> operands,
    const std::function<Task()>& make_task,
    const Runner& runner) {
  const bool moves_data = !driver::planning() || plan(run.name(), operands);
  for (Operand& operand : operands) {
    const at::Tensor tensor = std::move(operand.tensor);
    run.note(tensor, operand.written ? Use::Write : Use::Read);
    // As on a chip, the caller may free an operand at once.
    if (const c10::DataPtr& data = tensor.storage().data_ptr(); run.sanitizing() && data) {
      driver::Driver::race_detector()->record_stream(*block_of(data), run.stream());
    }
  }
  const auto shared = std::make_shared<std::vector<Operand>>(std::move(operands));
  std::shared_future<void> done = runner([shared, task = moves_data ? make_task() : Task()] {
    if (!task) {
      return;
    }
    for (const Operand& operand : *shared) {
      if (operand.read && operand.is_staged) {
        operand.flat.view(operand.alias.sizes()).copy_(operand.alias);
      }
    }
    task();
    for (const Operand& operand : *shared) {
      if (operand.written && operand.is_staged) {
        operand.alias.copy_(operand.flat.view(operand.alias.sizes()));
      }
    }
  });
  return BackgroundWork::track(run.stream().device, std::move(done), shared);
}

Started Call::start(const std::function<Task()>& make_task, const Runner& runner, Pace pace) {
  if (!run_.has_value()) {
    return defer(make_task, runner, pace);
  }
  std::shared_ptr<BackgroundWork> work = begin(*run_, operands_, make_task, runner);
  return {stream_, std::move(work), clock_of(stream_), std::move(results_)};
}

Started Call::defer(const std::function<Task()>& make_task, const Runner& runner, Pace pace) {
  auto task = std::make_shared<PlainTask>(name_, StreamTask::Kind::Kernel);
  KeptTensors kept(*task);
  std::vector<Operand> operands = operands_;
  for (Operand& operand : operands) {
    // So that the capture does not reuse the memory of an operand that is freed at once.
    c10::getDeviceAllocator(kNPU)->recordStream(
        operand.tensor.storage().data_ptr(), to_c10(stream_));
    operand.tensor = kept.keep(operand.tensor, "an operand", operand.written);
  }
  const auto deferred = std::make_shared<Started::Deferred>();
  task->work = [=, name = name_](driver::Stream stream) {
    const WithoutModes plain;
    KernelRun run(name, stream.device);
    std::vector<Operand> aliased = operands;
    for (Operand& operand : aliased) {
      operand.alias = run.alias(operand.tensor, Use::ShapeOnly);
    }
    deferred->work = begin(run, std::move(aliased), make_task, runner);
    if (pace == Pace::InStep) {
      finish(*deferred);
    }
  };
  submit(stream_, std::move(task));
  deferred->end = mark(stream_);
  return {
      .stream = stream_,
      .work = {},
      .clock = {},
      .results = std::move(results_),
      .deferred = deferred};
}

void wait_for_deferred(driver::Stream stream, const std::shared_ptr<Started::Deferred>& call) {
  stream_wait(stream, call->end);
  const auto wait = [call](driver::Stream) { finish(*call); };
  submit(stream, std::make_shared<PlainTask>("Work.wait", StreamTask::Kind::Other, wait));
}

} // namespace torchnpu_sim::hccl
