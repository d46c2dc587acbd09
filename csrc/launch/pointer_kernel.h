#pragma once

#include <vector>

#include "driver/address_range.h"
#include "launch/pipeline.h"

namespace torchnpu_sim {

/// A kernel that gets bare device addresses and no tensors, and returns nothing.
class PointerKernel : public Kernel {
 public:
  PointerKernel() : Kernel(Route::Handwritten, TensorKind::Dense) {}

  /// Those among a call's arguments. One may be null or dangling.
  virtual std::vector<driver::Address> pointers(const Call& call) const = 0;
};

} // namespace torchnpu_sim
