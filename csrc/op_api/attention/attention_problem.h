// The checked geometry of an attention call, whatever its layout, and its division into tiles.
#pragma once

#include <c10/util/FunctionRef.h>

#include <array>
#include <vector>

#include "op_api/fused/common.h"

namespace op_api::fused {

/// What forward and backward have in common. Absent tensors are undefined.
struct AttentionArguments {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;
  std::int64_t head_num;
  std::string_view input_layout;
  at::Tensor pse;
  at::Tensor atten_mask;
  double scale;
  double keep_prob;
  std::int64_t pre_tockens;
  std::int64_t next_tockens;
  at::OptionalIntArrayRef actual_seq_qlen;
  at::OptionalIntArrayRef actual_seq_kvlen;
  std::int64_t sparse_mode;
  std::string_view softmax_layout;
  at::Tensor sink;
  at::Tensor dropout_mask;
  bool is_causal = false; // as sparse mode 2, with no mask to read
};

/// The side of the mask that sparse modes 2 to 4 take, whatever the lengths.
constexpr std::int64_t kCompressedMaskSize = 2048;

struct Range {
  std::int64_t begin;
  std::int64_t size;

  at::Tensor of(const at::Tensor& tensor, std::int64_t axis) const {
    return tensor.narrow(axis, begin, size);
  }
};

/// Query i may see key j if low <= j - i <= high.
struct Band {
  std::int64_t low;
  std::int64_t high;
};

struct Sequence {
  std::int64_t batch;
  Range queries;
  Range keys;
  std::int64_t first_score; // among those of all sequences, each ordered as [N, Sq, Skv]
  Band band;
};

/// Some heads of one sequence: whole groups of query heads, and their key heads.
struct Slab {
  Sequence sequence;
  Range heads;
  Range kv_heads;
  std::int64_t rows_per_tile;
};

/// Some queries of a slab, and the keys that its band lets them see, counted within the sequence.
struct Tile {
  Range rows;
  Range keys;
};

class AttentionProblem {
 public:
  /// Throws if the arguments are invalid. They must outlive the problem.
  AttentionProblem(Checks check, const AttentionArguments& arguments);

  /// The number of scores, masked ones included.
  std::int64_t numels() const { return numels_; }
  bool has_compressed_mask() const;
  at::DimVector output_sizes() const;
  at::DimVector statistics_sizes() const;

  /// The slab's part of a tensor laid out like the query or like the key, as [heads, S, D].
  at::Tensor queries_of(const at::Tensor& tensor, const Slab& slab) const;
  at::Tensor keys_of(const at::Tensor& tensor, const Slab& slab) const;
  /// The slab's part of a contiguous softmax_max or softmax_sum, as [heads, Sq, 8].
  at::Tensor statistics_of(const at::Tensor& tensor, const Slab& slab) const;

  /// The slabs and tiles are cut so that a tile's scores take a few MiB, however long the sequence.
  void for_each_slab(c10::function_ref<void(const Slab&)> visit) const;
  static std::vector<Tile> tiles_of(const Slab& slab);

 private:
  enum class Layout : std::uint8_t { BNSD, BSND, BSH, SBH, TND };
  using Sizes = std::array<std::int64_t, 4>;

  void read_layout();
  void read_shapes();
  void read_sequences();
  void check_mask() const;
  void check_addends() const;
  Band band_of(std::int64_t queries, std::int64_t keys) const;
  /// Sizes or strides in the order B, N, S, D. The other arguments stand for the B that TND lacks,
  /// and for the N and D inside an H.
  Sizes by_head(
      at::IntArrayRef axes, std::int64_t absent, std::int64_t head, std::int64_t element) const;
  Sizes sizes_by_head(const at::Tensor& tensor, std::int64_t heads) const;
  at::Tensor part_of(
      const at::Tensor& tensor,
      std::int64_t all_heads,
      std::int64_t batch,
      Range heads,
      Range positions) const;

  Checks check_;
  const AttentionArguments& arguments_;
  Layout layout_ = Layout::BNSD;
  std::int64_t batch_ = 0;
  std::int64_t heads_ = 0;
  std::int64_t kv_heads_ = 0;
  std::int64_t queries_ = 0; // for TND, of the longest sequence
  std::int64_t keys_ = 0;
  std::int64_t head_size_ = 0;
  std::int64_t value_size_ = 0;
  std::int64_t numels_ = 0;
  std::vector<Sequence> packed_; // for TND
};

} // namespace op_api::fused
