// Note [Mirrored ranks]
// In a plan, one process stands for all ranks: every peer is taken to hold what this rank holds. So
// a sum multiplies, a gather repeats, and a broadcast changes nothing. The mirror takes the place
// of Gloo, below ProcessGroupHCCL, whose checks and streams therefore stay.
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

namespace torchnpu_sim::hccl {

/// Throws: ranks that send to each other do different work, so none can stand for the others.
[[noreturn]] void refuse_mirrored_message();

/// Each peer sends this rank what this rank sends to itself, as far as it fits.
void mirror_exchange(const at::Tensor& to_itself, const std::vector<at::Tensor>& receives);

/// Stands in for ProcessGroupGloo. Its calls are complete when they return.
class MirroredGloo final : public c10d::Backend {
 public:
  using Handle = c10::intrusive_ptr<c10d::Work>;
  using Tensors = std::vector<at::Tensor>;
  using Lists = std::vector<Tensors>;
  using Splits = std::vector<std::int64_t>;

  MirroredGloo(int rank, int size) : Backend(rank, size) {}

  const std::string getBackendName() const override { return "gloo"; }
  c10::intrusive_ptr<Options> getBackendOptions() override { return options_; }
  void setTimeout(std::chrono::milliseconds timeout) override { options_->timeout = timeout; }
  void setSequenceNumberForGroup() override {}
  std::uint64_t getSequenceNumberForGroup() override { return 0; }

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

  Handle broadcast(Tensors& tensors, const c10d::BroadcastOptions&) override;
  Handle allgather(Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions&) override;
  Handle _allgather_base(
      at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) override;
  Handle allgather_into_tensor_coalesced(
      Tensors& outputs, Tensors& inputs, const c10d::AllgatherOptions&) override;
  Handle gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions&) override;
  Handle scatter(Tensors& outputs, Lists& inputs, const c10d::ScatterOptions&) override;
  Handle alltoall_base(
      at::Tensor& output,
      at::Tensor& input,
      Splits& output_splits,
      Splits& input_splits,
      const c10d::AllToAllOptions&) override;
  Handle barrier(const c10d::BarrierOptions&) override;
  void monitoredBarrier(const c10d::BarrierOptions&, bool /*wait_for_all*/) override {}

  Handle send(Tensors&, int /*peer*/, int /*tag*/) override { refuse_mirrored_message(); }
  Handle recv(Tensors&, int /*peer*/, int /*tag*/) override { refuse_mirrored_message(); }
  Handle recvAnysource(Tensors&, int /*tag*/) override { refuse_mirrored_message(); }

 private:
  const c10::intrusive_ptr<Options> options_ = c10::make_intrusive<Options>("gloo");
};

} // namespace torchnpu_sim::hccl
