// Note [Ranks agree first]
// Gloo aborts the process when a message is longer than its buffer, and reports nothing when it is
// shorter. So before any data moves, the ranks tell each other what they are about to do, and a
// disagreement becomes an error that names both sides. It also shows which rank is missing.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

#include "hccl/mirror.h"
#include "hccl/reduction.h"
#include "hccl/threads.h"

namespace torchnpu_sim::hccl {

/// What a receive learns of its message.
struct Receipt {
  std::atomic<int> source;
  /// Whether its place among the sender's sends to this rank differs from the receive's place.
  std::atomic<bool> out_of_order = false;
};

/// Moves contiguous CPU tensors between the ranks of a group, over Gloo. Failures are thrown as
/// c10::DistBackendError. The collectives block, and must not overlap in time.
class Transport : public std::enable_shared_from_this<Transport> {
 public:
  static constexpr int kAnyRank = -1;
  /// One tensor for each rank, this one included. An undefined tensor is no message.
  using ByRank = std::vector<at::Tensor>;
  struct Step {
    std::string name;                  // the ranks must agree on it
    std::chrono::milliseconds timeout; // c10d::kUnsetTimeout for the group's
  };

  explicit Transport(c10::intrusive_ptr<c10d::Backend> gloo)
      : gloo_(std::move(gloo)), sent_to_(size()), asked_of_(size()) {}

  int rank() const { return gloo_->getRank(); }
  int size() const { return gloo_->getSize(); }
  /// See Note [Mirrored ranks].
  bool is_mirrored() const { return dynamic_cast<const MirroredGloo*>(gloo_.get()) != nullptr; }
  void set_timeout(std::chrono::milliseconds timeout) { gloo_->setTimeout(timeout); }

  /// Every collective but the reductions is one of these. Sends and receives may share memory.
  void exchange(const Step& step, ByRank sends, const ByRank& receives);
  void all_reduce(const Step& step, const at::Tensor& values, const Reduction& reduction);

  // These two take their place among the messages of `tag` now, and return the blocking rest.
  Task send(at::Tensor data, int peer, int tag);
  /// Receives from `receipt->source`. If that is kAnyRank, the task stores the sender there.
  Task receive(at::Tensor data, std::shared_ptr<Receipt> receipt, int tag);

 private:
  void agree(const Step& step, const ByRank& sends, const ByRank& receives);
  void trade(const Step& step, const ByRank& sends, const ByRank& receives);
  /// Runs a part of `name` that depends on `peer`, and explains Gloo's error if it fails.
  void with_peer(std::string_view name, int peer, c10::function_ref<void()> part) const;

  c10::intrusive_ptr<c10d::Backend> gloo_;
  std::atomic<unsigned> sends_ = 0;
  // The messages so far, by peer.
  std::vector<std::atomic<std::uint64_t>> sent_to_;
  std::vector<std::atomic<std::uint64_t>> asked_of_;
};

} // namespace torchnpu_sim::hccl
