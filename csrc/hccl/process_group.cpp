#include "hccl/process_group.h"

#include "hccl/arguments.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim::hccl {
namespace {

using c10d::OpType;
using Bytes = Reduction::Bytes;
using Handle = ProcessGroupHCCL::Handle;
using Pace = Call::Pace;
using Strides = Call::Strides;

/// A message for one rank only.
Tensors only_at(int rank, int ranks, const at::Tensor& message) {
  Tensors messages(ranks);
  messages[rank] = message;
  return messages;
}

} // namespace

ProcessGroupHCCL::ProcessGroupHCCL(
    const c10::intrusive_ptr<c10d::Backend>& gloo, c10::intrusive_ptr<GroupOptions> options)
    : Backend(gloo->getRank(), gloo->getSize()),
      options_(std::move(options)),
      communicator_name_("group_name_" + options_->group_id),
      transport_(std::make_shared<Transport>(gloo)) {
  init();
}

std::string ProcessGroupHCCL::communicator_name(bool create) {
  if (create) {
    communicator_requested_ = true;
  }
  return communicator_requested_ || collectives_ > 0 ? communicator_name_ : "";
}

void ProcessGroupHCCL::shutdown() {
  queue_.push([] {}).wait();
  sends_.wait_for_all();
  buffers_.release();
}

void ProcessGroupHCCL::startCoalescing() {
  auto batch = c10::make_intrusive<Work>(rank_, OpType::COALESCED);
  const std::scoped_lock lock(mutex_);
  batch_.swap(batch); // an unfinished batch dies after the lock: its tensors may need the GIL
}

Handle ProcessGroupHCCL::endCoalescing() {
  const std::scoped_lock lock(mutex_);
  TORCH_CHECK(batch_, "hccl: coalescing ends, but has not started");
  return std::exchange(batch_, {});
}

c10::intrusive_ptr<Work> ProcessGroupHCCL::handle_for(OpType type, const Started& started) {
  auto work = c10::make_intrusive<Work>(rank_, type);
  work->add(started);
  const std::scoped_lock lock(mutex_);
  if (batch_) {
    batch_->add(started);
  }
  return work;
}

Handle ProcessGroupHCCL::enqueue(Call& call, OpType type, bool async, std::vector<Task> tasks) {
  buffers_.use(*options_, call.device());
  Task in_turn = [tasks = std::move(tasks)] {
    for (const Task& task : tasks) {
      task();
    }
  };
  const Started started = call.start(
      [in_turn = std::move(in_turn)] { return in_turn; },
      [group = shared()](Task task) { return group->queue_.push(std::move(task)); },
      Pace::InStep);
  ++collectives_;
  if (!async && started.work != nullptr) {
    started.work->done().wait(); // while `call` lives, so that the profiler sees how long it took
  }
  return handle_for(type, started);
}

template <class CallOptions>
Task ProcessGroupHCCL::exchange(
    const char* kind, const CallOptions& options, Tensors sends, Tensors receives) {
  return [transport = transport_,
          step = Transport::Step{kind, options.timeout},
          sends = std::move(sends),
          receives = std::move(receives)] { transport->exchange(step, sends, receives); };
}

/// Reduces a copy of `parts`, one for each rank, and puts this rank's in `output`.
Task ProcessGroupHCCL::reduce_and_keep(
    Transport::Step step, Reduction reduction, Tensors parts, at::Tensor output) {
  return [transport = transport_,
          step = std::move(step),
          reduction,
          parts = std::move(parts),
          output = std::move(output)] {
    const at::Tensor values = at::cat(parts);
    transport->all_reduce(step, values, reduction);
    std::int64_t start = 0;
    for (int rank = 0; rank < transport->rank(); ++rank) {
      start += parts[rank].numel();
    }
    output.copy_(values.narrow(0, start, output.numel()));
  };
}

Handle ProcessGroupHCCL::allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) {
  only("hccl::all_reduce", tensors);
  return allreduce_coalesced(tensors, {options});
}

Handle ProcessGroupHCCL::allreduce_coalesced(
    Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) {
  constexpr const char* kName = "hccl::all_reduce";
  Call call(kName, device_of_batch(kName, tensors, tensors.size()), stream_);
  std::vector<Task> tasks;
  for (const at::Tensor& tensor : tensors) {
    const Reduction reduction(kName, options.reduceOp, tensor.scalar_type(), Bytes::Cast);
    tasks.emplace_back(
        [transport = transport_,
         timeout = options.timeout,
         values = call.update(tensor),
         reduction] { transport->all_reduce({"all_reduce", timeout}, values, reduction); });
  }
  return enqueue(call, OpType::ALLREDUCE, options.asyncOp, std::move(tasks));
}

Handle ProcessGroupHCCL::reduce(Tensors& tensors, const c10d::ReduceOptions& options) {
  constexpr const char* kName = "hccl::reduce";
  const at::Tensor& tensor = only(kName, tensors);
  const int root = checked_rank(kName, options.rootRank, size_);
  Call call(kName, tensor.device(), stream_);
  const Reduction reduction(kName, options.reduceOp, tensor.scalar_type(), Bytes::Cast);
  const Transport::Step step{c10::str("reduce to rank ", root), options.timeout};
  const bool is_root = rank_ == root;
  const at::Tensor values = is_root ? call.update(tensor) : call.read(tensor);
  call.set_result(tensor);
  const Task task = [transport = transport_, step, values, reduction, is_root] {
    transport->all_reduce(step, is_root ? values : values.clone(), reduction);
  };
  return enqueue(call, OpType::REDUCE, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::reduce_scatter(
    Tensors& outputs, Lists& inputs, const c10d::ReduceScatterOptions& options) {
  constexpr const char* kName = "hccl::reduce_scatter";
  const at::Tensor& output = only(kName, outputs);
  Call call(kName, output.device(), stream_);
  const Tensors parts = call.read(by_rank(kName, only(kName, inputs), size_, output), Strides::Any);
  TORCH_CHECK_VALUE(
      parts[rank_].numel() == output.numel(),
      c10::str(kName, ": the output has ", output.numel(), " elements, but this rank's input has "),
      parts[rank_].numel());
  const Reduction reduction(kName, options.reduceOp, output.scalar_type(), Bytes::NotCast);
  const Task task =
      reduce_and_keep({"reduce_scatter", options.timeout}, reduction, parts, call.write(output));
  return enqueue(call, OpType::REDUCE_SCATTER, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::_reduce_scatter_base(
    at::Tensor& output, at::Tensor& input, const c10d::ReduceScatterOptions& options) {
  Tensors outputs{output};
  Tensors inputs{input};
  return reduce_scatter_tensor_coalesced(outputs, inputs, options);
}

Handle ProcessGroupHCCL::reduce_scatter_tensor_coalesced(
    Tensors& outputs, Tensors& inputs, const c10d::ReduceScatterOptions& options) {
  constexpr const char* kName = "hccl::reduce_scatter";
  Call call(kName, device_of_batch(kName, inputs, outputs.size()), stream_);
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Reduction reduction(kName, options.reduceOp, inputs[i].scalar_type(), Bytes::NotCast);
    const at::Tensor output = call.write(outputs[i]);
    const Tensors parts = equal_pieces(kName, call.read(inputs[i]), size_, output);
    tasks.push_back(reduce_and_keep({"reduce_scatter", options.timeout}, reduction, parts, output));
  }
  return enqueue(call, OpType::_REDUCE_SCATTER_BASE, options.asyncOp, std::move(tasks));
}

Handle ProcessGroupHCCL::broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) {
  constexpr const char* kName = "hccl::broadcast";
  const at::Tensor& tensor = only(kName, tensors);
  const int root = checked_rank(kName, options.rootRank, size_);
  Call call(kName, tensor.device(), stream_);
  const at::Tensor values = rank_ == root ? call.read(tensor) : call.write(tensor);
  call.set_result(tensor);
  const Tensors sends(size_, rank_ == root ? values : at::Tensor());
  const Task task = exchange("broadcast", options, sends, only_at(root, size_, values));
  return enqueue(call, OpType::BROADCAST, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::allgather(
    Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) {
  constexpr const char* kName = "hccl::all_gather";
  const at::Tensor& input = only(kName, inputs);
  Call call(kName, input.device(), stream_);
  const Tensors receives =
      call.write(by_rank(kName, only(kName, outputs), size_, input), Strides::Any);
  const Task task = exchange("all_gather", options, Tensors(size_, call.read(input)), receives);
  return enqueue(call, OpType::ALLGATHER, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::_allgather_base(
    at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) {
  Tensors outputs{output};
  Tensors inputs{input};
  return allgather_into_tensor_coalesced(outputs, inputs, options);
}

Handle ProcessGroupHCCL::allgather_into_tensor_coalesced(
    Tensors& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) {
  constexpr const char* kName = "hccl::all_gather";
  Call call(kName, device_of_batch(kName, inputs, outputs.size()), stream_);
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const at::Tensor input = call.read(inputs[i]);
    const Tensors receives = equal_pieces(kName, call.write(outputs[i]), size_, input);
    tasks.push_back(exchange("all_gather", options, Tensors(size_, input), receives));
  }
  return enqueue(call, OpType::_ALLGATHER_BASE, options.asyncOp, std::move(tasks));
}

/// `outputs[rank][i]` gets that rank's `inputs[i]`.
Handle ProcessGroupHCCL::allgather_coalesced(
    Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) {
  constexpr const char* kName = "hccl::all_gather";
  check_count(kName, outputs.size(), size_);
  for (const Tensors& list : outputs) {
    device_of_batch(kName, inputs, list.size());
  }
  Call call(kName, inputs.front().device(), stream_);
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Tensors receives;
    for (const Tensors& list : outputs) {
      check_same_dtype(kName, list[i], inputs[i]);
      receives.push_back(call.write(list[i], Strides::Any));
    }
    tasks.push_back(
        exchange("all_gather", options, Tensors(size_, call.read(inputs[i])), receives));
  }
  report_divergence(
      "hccl::all_gather_coalesced",
      "a chip's backend lacks it and raises a RuntimeError. Use all_gather_into_tensor");
  return enqueue(call, OpType::ALLGATHER_COALESCED, options.asyncOp, std::move(tasks));
}

Handle ProcessGroupHCCL::gather(
    Lists& outputs, Tensors& inputs, const c10d::GatherOptions& options) {
  constexpr const char* kName = "hccl::gather";
  const at::Tensor& input = only(kName, inputs);
  const int root = checked_rank(kName, options.rootRank, size_);
  Call call(kName, input.device(), stream_);
  if (static std::atomic<bool> warned = false; rules_apply()) {
    warn_once(
        warned,
        "a chip emulates gather with all_gather, so every rank needs room for the whole result.");
  }
  const Tensors receives =
      rank_ == root ? call.write(by_rank(kName, only(kName, outputs), size_, input), Strides::Any)
                    : Tensors(size_);
  const Task task = exchange("gather", options, only_at(root, size_, call.read(input)), receives);
  return enqueue(call, OpType::GATHER, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::scatter(
    Tensors& outputs, Lists& inputs, const c10d::ScatterOptions& options) {
  constexpr const char* kName = "hccl::scatter";
  const at::Tensor& output = only(kName, outputs);
  const int root = checked_rank(kName, options.rootRank, size_);
  Call call(kName, output.device(), stream_);
  const Tensors sends =
      rank_ == root ? call.read(by_rank(kName, only(kName, inputs), size_, output), Strides::Any)
                    : Tensors(size_);
  const Task task = exchange("scatter", options, sends, only_at(root, size_, call.write(output)));
  return enqueue(call, OpType::SCATTER, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::alltoall(
    Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) {
  constexpr const char* kName = "hccl::all_to_all";
  Call call(kName, device_of_batch(kName, inputs, outputs.size()), stream_);
  const Tensors sends = call.read(by_rank(kName, inputs, size_, inputs[0]), Strides::Contiguous);
  const Tensors receives =
      call.write(by_rank(kName, outputs, size_, inputs[0]), Strides::Contiguous);
  const Task task = exchange("all_to_all", options, sends, receives);
  return enqueue(call, OpType::ALLTOALL, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::alltoall_base(
    at::Tensor& output,
    at::Tensor& input,
    Splits& output_splits,
    Splits& input_splits,
    const c10d::AllToAllOptions& options) {
  constexpr const char* kName = "hccl::all_to_all";
  check_same_dtype(kName, output, input);
  Call call(kName, input.device(), stream_);
  const Tensors sends = row_pieces(kName, call.read(input), input, input_splits, size_);
  const Tensors receives = row_pieces(kName, call.write(output), output, output_splits, size_);
  const Task task = exchange("all_to_all", options, sends, receives);
  return enqueue(call, OpType::ALLTOALL_BASE, options.asyncOp, {task});
}

Handle ProcessGroupHCCL::barrier(const c10d::BarrierOptions& options) {
  const c10::Device device = options.device_ids.empty()
                                 ? bound_device_id_.value_or(c10::Device(kNPU))
                                 : npu(static_cast<int>(options.device_ids.front()));
  Call call("hccl::barrier", device, stream_);
  const Task task = exchange("barrier", options, Tensors(size_), Tensors(size_));
  return enqueue(call, OpType::BARRIER, options.asyncOp, {task});
}

void ProcessGroupHCCL::connect_to(int peer, const Call& call) {
  if (transport_->is_mirrored()) {
    refuse_mirrored_message();
  }
  buffers_.use(*options_, call.device(), peer);
}

Handle ProcessGroupHCCL::send(Tensors& tensors, int peer, int tag) {
  constexpr const char* kName = "hccl::send";
  const at::Tensor& tensor = only(kName, tensors);
  check_peer(kName, peer, rank_, size_);
  check_tag(kName, tag);
  Call call(kName, tensor.device(), sends_.stream_for(peer));
  connect_to(peer, call);
  const at::Tensor data = call.read(tensor);
  const auto make_task = [=, transport = transport_] { return transport->send(data, peer, tag); };
  const auto runner = [=, group = shared()](Task task) {
    return group->sends_.run(peer, tag, std::move(task));
  };
  return handle_for(OpType::SEND, call.start(make_task, runner, Pace::Overlapped));
}

Handle ProcessGroupHCCL::recv(Tensors& tensors, int peer, int tag) {
  check_peer("hccl::recv", peer, rank_, size_);
  return receive(tensors, peer, tag);
}

Handle ProcessGroupHCCL::recvAnysource(Tensors& tensors, int tag) {
  TORCH_CHECK_VALUE(size_ > 1, "hccl::recv: the group has no other rank");
  if (rules_apply()) {
    refuse("hccl::recv", "receiving from any rank is not supported", "Accepted: an explicit src");
  }
  return receive(tensors, Transport::kAnyRank, tag);
}

Handle ProcessGroupHCCL::receive(Tensors& tensors, int peer, int tag) {
  constexpr const char* kName = "hccl::recv";
  const at::Tensor& tensor = only(kName, tensors);
  check_tag(kName, tag);
  Call call(kName, tensor.device(), receives_.stream_for(peer));
  connect_to(peer, call);
  const at::Tensor data = call.write(tensor);
  const auto receipt = std::make_shared<Receipt>();
  receipt->source = peer;
  const auto make_task = [=, transport = transport_] {
    return transport->receive(data, receipt, tag);
  };
  const auto runner = [=, group = shared()](Task task) {
    return group->receives_.run(peer, tag, std::move(task));
  };
  Started started = call.start(make_task, runner, Pace::Overlapped);
  started.receipt = receipt;
  return handle_for(OpType::RECV, started);
}

} // namespace torchnpu_sim::hccl
