#include "hccl/mirror.h"

#include <algorithm>
#include <cstring>

#include "hccl/arguments.h"

namespace torchnpu_sim::hccl {
namespace {

using MirroredHandle = MirroredGloo::Handle;

class FinishedWork final : public c10d::Work {
 public:
  explicit FinishedWork(std::vector<at::Tensor> results) : results_(std::move(results)) {
    finish();
  }

  std::vector<at::Tensor> result() override { return results_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
    future->markCompleted(results_);
    return future;
  }

 private:
  std::vector<at::Tensor> results_;
};

MirroredHandle finished(std::vector<at::Tensor> results) {
  return c10::make_intrusive<FinishedWork>(std::move(results));
}

/// Reduces `ranks` copies of the tensor, in place.
void reduce_copies(const at::Tensor& tensor, const c10d::ReduceOp& op, int ranks) {
  const at::Tensor values = tensor.detach();
  if (op == c10d::ReduceOp::SUM && values.scalar_type() != at::kBool) {
    values.mul_(ranks);
  } else if (op == c10d::ReduceOp::PRODUCT && values.scalar_type() != at::kBool) {
    values.pow_(ranks);
  } else if (op == c10d::ReduceOp::BXOR && ranks % 2 == 0) {
    values.zero_();
  }
}

/// Fills each of `targets` with as much of `source` as fits.
void repeat_into(const at::Tensor& source, const std::vector<at::Tensor>& targets) {
  const at::Tensor values = source.detach().flatten();
  for (const at::Tensor& target : targets) {
    if (const std::int64_t count = target.numel(); count <= values.numel()) {
      target.detach().copy_(values.narrow(0, 0, count).view(target.sizes()).clone());
    } else {
      target.detach().view(-1).narrow(0, 0, values.numel()).copy_(values);
    }
  }
}

} // namespace

void refuse_mirrored_message() {
  C10_THROW_ERROR(
      NotImplementedError,
      "torchnpu-sim plan lets one process stand for all ranks, so it cannot follow ranks that "
      "send to each other, as those of a pipeline do. Without --ranks and torchrun, ranks that the "
      "script starts itself, as with torch.multiprocessing.spawn, are planned as real processes.");
}

void mirror_exchange(const at::Tensor& to_itself, const std::vector<at::Tensor>& receives) {
  if (!to_itself.defined()) {
    return;
  }
  const at::Tensor message = to_itself.clone(); // it may be part of what is received
  for (const at::Tensor& target : receives) {
    if (target.defined() && target.numel() > 0 && message.numel() > 0) {
      std::memcpy(
          target.data_ptr(), message.data_ptr(), std::min(target.nbytes(), message.nbytes()));
    }
  }
}

MirroredHandle MirroredGloo::allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) {
  for (const at::Tensor& tensor : tensors) {
    reduce_copies(tensor, options.reduceOp, size_);
  }
  return finished(tensors);
}

MirroredHandle MirroredGloo::allreduce_coalesced(
    Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) {
  return allreduce(tensors, options);
}

MirroredHandle MirroredGloo::reduce(Tensors& tensors, const c10d::ReduceOptions& options) {
  if (options.rootRank == rank_) {
    reduce_copies(only("reduce", tensors), options.reduceOp, size_);
  }
  return finished(tensors);
}

MirroredHandle MirroredGloo::reduce_scatter(
    Tensors& outputs, Lists& inputs, const c10d::ReduceScatterOptions& options) {
  constexpr const char* kName = "reduce_scatter";
  const at::Tensor& output = only(kName, outputs);
  repeat_into(by_rank(kName, only(kName, inputs), size_, output)[rank_], outputs);
  reduce_copies(output, options.reduceOp, size_);
  return finished(outputs);
}

MirroredHandle MirroredGloo::_reduce_scatter_base(
    at::Tensor& output, at::Tensor& input, const c10d::ReduceScatterOptions& options) {
  Tensors outputs{output};
  Lists inputs{equal_pieces("reduce_scatter", input.detach().flatten(), size_, output)};
  return reduce_scatter(outputs, inputs, options);
}

MirroredHandle MirroredGloo::reduce_scatter_tensor_coalesced(
    Tensors& outputs, Tensors& inputs, const c10d::ReduceScatterOptions& options) {
  device_of_batch("reduce_scatter", inputs, outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    _reduce_scatter_base(outputs[i], inputs[i], options);
  }
  return finished(outputs);
}

MirroredHandle MirroredGloo::broadcast(Tensors& tensors, const c10d::BroadcastOptions&) {
  return finished(tensors);
}

MirroredHandle MirroredGloo::allgather(
    Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions&) {
  constexpr const char* kName = "all_gather";
  const at::Tensor& input = only(kName, inputs);
  repeat_into(input, by_rank(kName, only(kName, outputs), size_, input));
  return finished(outputs.front());
}

MirroredHandle MirroredGloo::_allgather_base(
    at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions&) {
  repeat_into(input, equal_pieces("all_gather", output.detach(), size_, input));
  return finished({output});
}

MirroredHandle MirroredGloo::allgather_into_tensor_coalesced(
    Tensors& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) {
  device_of_batch("all_gather", inputs, outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    _allgather_base(outputs[i], inputs[i], options);
  }
  return finished(outputs);
}

MirroredHandle MirroredGloo::gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions&) {
  return outputs.empty() ? finished({}) : allgather(outputs, inputs, {});
}

MirroredHandle MirroredGloo::scatter(Tensors& outputs, Lists& inputs, const c10d::ScatterOptions&) {
  if (!inputs.empty()) {
    repeat_into(
        by_rank("scatter", inputs.front(), size_, only("scatter", outputs))[rank_], outputs);
  }
  return finished(outputs);
}

MirroredHandle MirroredGloo::alltoall_base(
    at::Tensor& output,
    at::Tensor& input,
    Splits& output_splits,
    Splits& input_splits,
    const c10d::AllToAllOptions&) {
  constexpr const char* kName = "all_to_all";
  repeat_into(
      row_pieces(kName, input.detach(), input, input_splits, size_)[rank_],
      row_pieces(kName, output.detach(), output, output_splits, size_));
  return finished({output});
}

MirroredHandle MirroredGloo::barrier(const c10d::BarrierOptions&) {
  return finished({});
}

} // namespace torchnpu_sim::hccl
