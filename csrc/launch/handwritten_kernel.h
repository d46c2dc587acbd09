#pragma once

#include "launch/pipeline.h"

namespace torchnpu_sim {

/// A C++ function that takes npu tensors, and reaches their memory through a Launch.
/// `launched` in <torchnpu_sim/registration.h> makes one.
class HandwrittenKernel final : public Kernel {
 public:
  explicit HandwrittenKernel(
      c10::KernelFunction function, DeviceCheck check = DeviceCheck::ExactSame)
      : Kernel(Route::Handwritten, TensorKind::Dense, check), function_(std::move(function)) {}

  Stack compute(const Call& call) const override;

  /// Takes the place of the operator's Meta kernel, if this kernel returns something else.
  c10::KernelFunction own_meta;

 private:
  c10::KernelFunction function_;
};

} // namespace torchnpu_sim
