// Tensors as a deferred task keeps them: an address and a geometry.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

#include "device/stream_task.h"
#include "launch/pointer_map.h"

namespace torchnpu_sim {

/// An alias of a dense or nested npu tensor that owns nothing.
at::Tensor weak_alias(const at::Tensor& tensor);

/// Gathers the operands of one task. Tensors that are the same, or share a storage, still do.
class KeptTensors {
 public:
  explicit KeptTensors(StreamTask& task) : task_(task) {}

  /// A weak alias of an npu tensor, whose memory becomes an operand of the task. `role` is for
  /// messages, such as "argument 'self'". The tensor must outlive this object.
  at::Tensor keep(const at::Tensor& tensor, std::string_view role, bool written);
  /// The same for a bare address. One that is in no allocation is left to the kernel's checks.
  void keep(driver::Address address);

 private:
  StreamTask& task_;
  PointerMap<at::Tensor> tensors_;
  PointerMap<c10::Storage> storages_;
};

/// Throws NotImplementedError, for what a chip could capture or queue but the simulator cannot.
[[noreturn]] void refuse_to_defer(std::string_view op, const std::string& limit);

} // namespace torchnpu_sim
