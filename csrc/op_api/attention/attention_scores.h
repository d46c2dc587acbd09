// The scores of one tile of attention, which forward and backward both compute.
#pragma once

#include "op_api/attention/attention_problem.h"

namespace op_api::fused {

/// Decides for each score, by its number alone, whether dropout keeps it.
struct DropoutStream {
  std::int64_t seed;
  std::int64_t offset;

  /// Takes a fresh stream from the device's default generator.
  static DropoutStream draw(c10::Device device);
  /// Sets kept[i] for score first + i.
  void fill(std::span<bool> kept, std::int64_t first, double keep_prob) const;
};

/// The product of each query head's matrix in `left` with its key head's matrix in `right`.
at::Tensor by_group(const at::Tensor& left, const at::Tensor& right);

/// A tile's part of a [B, N, Sq, Skv] tensor, any of whose first three sizes may be 1.
at::Tensor scores_of(const at::Tensor& tensor, const Slab& slab, const Tile& tile);

class AttentionScores {
 public:
  /// Reads the masks and the pse through `launch`, and throws if a compressed mask is wrong.
  AttentionScores(
      Checks check,
      const AttentionArguments& arguments,
      const AttentionProblem& problem,
      DropoutStream stream,
      torchnpu_sim::Launch& launch);

  /// scale * (q k^T + pse) as [heads, rows, keys], with -inf where masked.
  at::Tensor logits(
      const Slab& slab, const Tile& tile, const at::Tensor& q, const at::Tensor& k) const;

  bool has_dropout() const { return arguments_.keep_prob < 1; }
  /// 1 / keep_prob or 0, for each of the tile's `scores`.
  at::Tensor dropout_factors(const Slab& slab, const Tile& tile, const at::Tensor& scores) const;

  /// Whether a full mask keeps a score that the windows of sparse mode 0 exclude.
  bool mask_exceeds_window(const Slab& slab, const Tile& tile) const;

 private:
  const AttentionArguments& arguments_;
  DropoutStream stream_;
  at::Tensor pse_;
  at::Tensor full_mask_;
  at::Tensor dropout_bits_;
};

} // namespace op_api::fused
