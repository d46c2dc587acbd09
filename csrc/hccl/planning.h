// What hccl does in a plan, other than mirroring.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "hccl/options.h"

namespace torchnpu_sim::hccl {

/// Counts a call, and notes what its results will hold. Returns whether it has data to move.
/// A tensor that is updated is in both lists.
bool plan_call(
    const char* name, const std::vector<at::Tensor>& read, const std::vector<at::Tensor>& written);

/// By the name of the call, the bytes so far of its inputs or its outputs, whichever are more.
std::map<std::string, std::int64_t> planned_volumes();

/// The memory that a group's communicators take from the card, outside the allocator.
class Buffers {
 public:
  static constexpr int kAllRanks = -1;

  /// The sizes in MiB that hold unless the variables or a group's options say otherwise.
  static void set_defaults(int for_collectives, int for_a_peer);

  Buffers() = default;
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() { release(); }

  /// A communicator is made on first use. Outside a plan this does nothing.
  void use(const GroupOptions& options, int device, int peer = kAllRanks);
  void release();

 private:
  std::mutex mutex_;
  std::map<std::pair<int, int>, std::int64_t> bytes_; // by device and peer
};

} // namespace torchnpu_sim::hccl
