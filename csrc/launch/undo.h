// Note [A refused call changes nothing]
// A chip allocates a kernel's results before the kernel runs. A CPU kernel allocates its own, and
// may have written an operand by the time that the device refuses them. So where that can happen
// the written operands are saved first, and put back if the call fails.
//
// Saving costs a copy. Small operands are always saved, and larger ones only if the device is
// nearly full. Otherwise only a very large result can fail, and Note [Results that do not fit]
// refuses that when the kernel allocates it, which ATen's kernels do before they write.
#pragma once

#include <vector>

#include "driver/block.h"
#include "launch/call.h"

namespace torchnpu_sim {

/// The state of what a call may change: its written operands, and its generator's offset.
class Undo {
 public:
  static bool is_needed_for(const Call& call) {
    return (call.plan.draws_random_numbers || call.plan.may_allocate_after_writing) &&
           has_something_to_save(call);
  }

  explicit Undo(const Call& call);
  void restore() const;

 private:
  struct Dense {
    at::Tensor tensor;
    c10::Storage storage;
    std::size_t storage_bytes;
    const void* data;
    driver::BlockRef block; // kept, in case the storage moves to a larger one
    at::DimVector sizes;
    at::DimVector strides;
    std::int64_t offset;
    std::span<std::byte> place;
    std::vector<std::byte> values;
  };
  struct Sparse {
    at::Tensor tensor;
    c10::intrusive_ptr<c10::TensorImpl> copy; // with the same members
  };

  static bool has_something_to_save(const Call& call);
  void save(const at::Tensor& tensor);

  std::vector<Dense> dense_;
  std::vector<Sparse> sparse_;
  at::Generator generator_;
  std::uint64_t generator_offset_ = 0;
};

} // namespace torchnpu_sim
