#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include <string>

namespace torchnpu_sim::hccl {

/// A reduce operation on one dtype that the chip accepts, and how to compute it with Gloo's.
class Reduction {
 public:
  using Op = c10d::ReduceOp::RedOpType;
  /// Reduces a flat CPU tensor across the ranks, in place. It gets only what Gloo implements.
  using AllReduce = c10::function_ref<void(const at::Tensor&, Op)>;
  /// all_reduce and reduce cast bool and uint8 for the chip, and reduce_scatter does not.
  enum class Bytes : std::uint8_t { Cast, NotCast };

  /// Throws if the pair makes no sense, or if the chip would refuse it.
  Reduction(const char* collective, const c10d::ReduceOp& op, at::ScalarType dtype, Bytes bytes);

  /// Such as "SUM of 8 float32".
  std::string describe(std::int64_t count) const;
  void apply(const at::Tensor& values, int ranks, AllReduce all_reduce) const;

 private:
  Op op_;
  at::ScalarType dtype_;
  double factor_ = 1; // of PREMUL_SUM
};

} // namespace torchnpu_sim::hccl
