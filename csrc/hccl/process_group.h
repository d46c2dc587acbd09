#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "hccl/call.h"
#include "hccl/channels.h"
#include "hccl/options.h"
#include "hccl/planning.h"
#include "hccl/transport.h"
#include "hccl/work.h"

namespace torchnpu_sim::hccl {

/// The "hccl" backend of torch.distributed. It checks each call as the chip would, and describes it
/// to the Transport in terms of CPU aliases. docs/guide/distributed.md says what users can rely on.
class ProcessGroupHCCL final : public c10d::Backend {
 public:
  using Handle = c10::intrusive_ptr<c10d::Work>;
  using Lists = std::vector<Tensors>;
  using Splits = std::vector<std::int64_t>;

  /// `gloo` connects the same ranks, and must serve nothing else.
  ProcessGroupHCCL(
      const c10::intrusive_ptr<c10d::Backend>& gloo, c10::intrusive_ptr<GroupOptions> options);

  const c10::intrusive_ptr<GroupOptions>& options() const { return options_; }
  /// The name by which a chip's fused operators find the group; the same on every rank. It is empty
  /// until the communicator exists, which the first collective or `create` brings about.
  std::string communicator_name(bool create);

  const std::string getBackendName() const override { return "hccl"; }
  void setTimeout(std::chrono::milliseconds timeout) override { transport_->set_timeout(timeout); }
  void setSequenceNumberForGroup() override {} // every rank counts from 0
  std::uint64_t getSequenceNumberForGroup() override { return collectives_; }
  /// Waits until the other ranks have all that this one owes them.
  void shutdown() override;

  bool supportsCoalescing() const override { return true; }
  void startCoalescing() override;
  Handle endCoalescing() override;

  Handle allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  Handle allreduce_coalesced(
      Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) override;
  Handle reduce(Tensors& tensors, const c10d::ReduceOptions& options) override;
  Handle reduce_scatter(
      Tensors& outputs, Lists& inputs, const c10d::ReduceScatterOptions& options) override;
  Handle _reduce_scatter_base(
      at::Tensor& output, at::Tensor& input, const c10d::ReduceScatterOptions& options) override;
  Handle reduce_scatter_tensor_coalesced(
      Tensors& outputs, Tensors& inputs, const c10d::ReduceScatterOptions& options) override;

  Handle broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override;
  Handle allgather(Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  Handle _allgather_base(
      at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) override;
  Handle allgather_into_tensor_coalesced(
      Tensors& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  Handle allgather_coalesced(
      Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  Handle gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions& options) override;
  Handle scatter(Tensors& outputs, Lists& inputs, const c10d::ScatterOptions& options) override;
  Handle alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) override;
  Handle alltoall_base(
      at::Tensor& output,
      at::Tensor& input,
      Splits& output_splits,
      Splits& input_splits,
      const c10d::AllToAllOptions& options) override;
  Handle barrier(const c10d::BarrierOptions& options) override;

  Handle send(Tensors& tensors, int peer, int tag) override;
  Handle recv(Tensors& tensors, int peer, int tag) override;
  Handle recvAnysource(Tensors& tensors, int tag) override;

 private:
  // The tasks that collectives are made of.
  template <class Options>
  Task exchange(const char* kind, const Options& options, Tensors sends, Tensors receives);
  Task reduce_and_keep(Transport::Step step, Reduction reduction, Tensors parts, at::Tensor output);

  /// For a call that may be deferred, and outlive the program's hold on the group.
  c10::intrusive_ptr<ProcessGroupHCCL> shared() {
    return c10::intrusive_ptr<ProcessGroupHCCL>::reclaim_copy(this);
  }
  /// Queues `tasks` behind the group's earlier collectives.
  Handle enqueue(Call& call, c10d::OpType type, bool async, std::vector<Task> tasks);
  void connect_to(int peer, const Call& call);
  Handle receive(Tensors& tensors, int peer, int tag);
  c10::intrusive_ptr<Work> handle_for(c10d::OpType type, const Started& started);

  const c10::intrusive_ptr<GroupOptions> options_;
  const std::string communicator_name_; // a copy, since later groups may reuse the options
  std::atomic<bool> communicator_requested_ = false;
  std::shared_ptr<Transport> transport_;
  const int stream_ = take_hccl_stream(); // of the collectives
  Buffers buffers_;
  TaskQueue queue_;
  Channels sends_;
  Channels receives_;
  std::atomic<std::uint64_t> collectives_ = 0;
  std::mutex mutex_;               // guards `batch_`
  c10::intrusive_ptr<Work> batch_; // null unless coalescing
};

} // namespace torchnpu_sim::hccl
