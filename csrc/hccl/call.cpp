#include "hccl/call.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>

#include <atomic>
#include <utility>

#include "device/allocator.h"
#include "device/counted_errors.h"
#include "device/device.h"
#include "device/synchronize.h"
#include "driver/planning.h"
#include "hccl/planning.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim::hccl {
namespace {

c10::Stream after_current_stream(driver::Stream stream) {
  stream_wait(stream, clock_of(driver::selection.stream(stream.device)));
  return to_c10(stream);
}

/// Whether the tensor's bytes are its values, in order.
bool is_plain(const at::Tensor& tensor) {
  return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg() &&
         !tensor._is_zerotensor();
}

} // namespace

int take_hccl_stream() {
  static std::atomic<unsigned> taken = 0;
  return driver::kFirstHcclStream + static_cast<int>(taken++ % driver::kStreamsPerPool);
}

Call::Call(const char* name, c10::Device device, int stream_id)
    : on_own_stream_(after_current_stream({index_of(device), stream_id})),
      run_(name, index_of(device)) {}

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
  at::Tensor alias = run_.alias(tensor, Use::ShapeOnly);
  at::Tensor flat = is_plain(alias)
                        ? alias.view({alias.numel()})
                        : at::Tensor(at::detail::empty_cpu({alias.numel()}, alias.scalar_type()));
  if (written) {
    results_.push_back(tensor);
  }
  tensors_.push_back(tensor);
  operands_.push_back({std::move(alias), flat, read, written});
  return flat;
}

bool Call::plan() const {
  Tensors read;
  Tensors written;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (operands_[i].read) {
      read.push_back(tensors_[i]);
    }
    if (operands_[i].written) {
      written.push_back(tensors_[i]);
    }
  }
  return plan_call(name(), read, written);
}

Started Call::start(
    c10::function_ref<Task()> make_task, c10::function_ref<std::shared_future<void>(Task)> runner) {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    run_.note(tensors_[i], operands_[i].written ? Use::Write : Use::Read);
    // As on a chip, the caller may free an operand at once.
    if (const c10::DataPtr& data = tensors_[i].storage().data_ptr(); run_.sanitizing() && data) {
      driver::Driver::race_detector()->record_stream(*block_of(data), run_.stream());
    }
  }

  const bool moves_data = !driver::planning() || plan();
  const auto operands = std::make_shared<std::vector<Operand>>(std::move(operands_));
  std::shared_future<void> done = runner([operands, task = moves_data ? make_task() : Task()] {
    if (!task) {
      return;
    }
    for (const auto& [alias, flat, read, written] : *operands) {
      if (read && !is_plain(alias)) {
        flat.view(alias.sizes()).copy_(alias);
      }
    }
    task();
    for (const auto& [alias, flat, read, written] : *operands) {
      if (written && !is_plain(alias)) {
        alias.copy_(flat.view(alias.sizes()));
      }
    }
  });
  return {
      run_.stream(),
      BackgroundWork::track(device(), std::move(done), operands),
      clock_of(run_.stream()),
      std::move(results_),
      nullptr};
}

} // namespace torchnpu_sim::hccl
