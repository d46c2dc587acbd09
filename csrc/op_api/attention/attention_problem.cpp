#include "op_api/attention/attention_problem.h"

#include <algorithm>
#include <cctype>

namespace op_api::fused {
namespace {

constexpr std::int64_t kMaxHeadSize = 768;
constexpr std::int64_t kStatisticCopies = 8;
constexpr std::int64_t kCompressedPseRows = 1024;

constexpr std::int64_t kScoresPerTile = 1U << 19U;
constexpr std::int64_t kMaxRowsPerTile = 128; // few enough for a causal band to save work
// Beyond any length, and still safe to add lengths to.
constexpr std::int64_t kFar = 1ULL << 60U;

enum SparseMode : std::uint8_t { kTopLeft = 2, kWindow = 4 };

bool is_one_of(at::IntArrayRef sizes, std::initializer_list<at::IntArrayRef> shapes) {
  return std::ranges::find(shapes, sizes) != shapes.end();
}

} // namespace

AttentionProblem::AttentionProblem(Checks check, const AttentionArguments& arguments)
    : check_(check), arguments_(arguments) {
  check_.require(
      arguments.keep_prob > 0 && arguments.keep_prob <= 1,
      "keep_prob must be in (0, 1], but got ",
      arguments.keep_prob);
  read_layout();
  read_shapes();
  read_sequences();
  check_mask();
  check_addends();
}

void AttentionProblem::read_layout() {
  constexpr auto kNames = std::to_array<std::string_view>({"BNSD", "BSND", "BSH", "SBH", "TND"});
  const auto upper = [](unsigned char letter) { return std::toupper(letter); };
  const auto* known = std::ranges::find_if(kNames, [&](std::string_view name) {
    return std::ranges::equal(arguments_.input_layout, name, {}, upper);
  });
  check_.require(
      known != kNames.end(),
      "input_layout must be BNSD, BSND, BSH, SBH or TND, but got '",
      arguments_.input_layout,
      "'");
  layout_ = static_cast<Layout>(known - kNames.begin());
  for (const auto& [name, tensor] :
       {std::pair("query", &arguments_.query),
        {"key", &arguments_.key},
        {"value", &arguments_.value}}) {
    check_.same_dtype(name, *tensor, arguments_.query);
    check_.require(
        tensor->dim() == std::ssize(*known),
        name,
        " must have rank ",
        known->size(),
        " in layout ",
        *known,
        ", but got shape ",
        tensor->sizes());
  }
  const std::string_view order = arguments_.softmax_layout;
  check_.require(
      order.empty() || (order == "TND" && layout_ == Layout::TND),
      "softmax_layout must be '' or, in layout TND, 'TND', but got '",
      order,
      "'");
}

void AttentionProblem::read_shapes() {
  const at::Tensor& query = arguments_.query;
  const at::Tensor& key = arguments_.key;
  const at::Tensor& value = arguments_.value;
  const auto require = [&](bool condition, const char* rule) {
    check_.require(
        condition,
        rule,
        ", but got query ",
        query.sizes(),
        ", key ",
        key.sizes(),
        ", value ",
        value.sizes(),
        " and head_num ",
        heads_,
        " in layout ",
        arguments_.input_layout);
  };
  heads_ = arguments_.head_num;
  require(heads_ > 0, "head_num must be positive");
  require(query.size(-1) > 0, "the head size must be positive");
  if (layout_ == Layout::BSH || layout_ == Layout::SBH) {
    require(query.size(2) % heads_ == 0, "head_num must divide the query's H");
    kv_heads_ = key.size(2) / (query.size(2) / heads_);
    require(
        kv_heads_ > 0 && key.size(2) % kv_heads_ == 0 && value.size(2) % kv_heads_ == 0,
        "key and value must hold whole heads");
  } else {
    kv_heads_ = key.size(layout_ == Layout::BSND ? 2 : 1);
  }
  const Sizes q = sizes_by_head(query, heads_);
  const Sizes k = sizes_by_head(key, kv_heads_);
  const Sizes v = sizes_by_head(value, kv_heads_);
  batch_ = q[0];
  queries_ = q[2];
  keys_ = k[2];
  head_size_ = q[3];
  value_size_ = v[3];
  require(q[1] == heads_, "head_num must be the query's number of heads");
  require(kv_heads_ > 0 && heads_ % kv_heads_ == 0, "the key's heads must divide the query's");
  require(k[0] == batch_ && k[3] == head_size_, "query and key must share B and D");
  require(k[0] == v[0] && k[1] == v[1] && k[2] == v[2], "key and value must share B, N and S");
  check_.chip_limit(head_size_ <= kMaxHeadSize, "a head size above 768", "up to 768");
  check_.chip_limit(
      value_size_ <= head_size_, "a value head size above the query's", "up to the query's");
}

void AttentionProblem::read_sequences() {
  const auto count_scores = [&](std::initializer_list<std::int64_t> factors) {
    std::int64_t product = 1;
    bool overflow = false;
    for (const std::int64_t factor : factors) {
      overflow |= factor > kFar || __builtin_mul_overflow(product, factor, &product);
    }
    check_.require(!overflow && product <= kFar - numels_, "the number of scores overflows");
    numels_ += product;
  };
  if (layout_ != Layout::TND) {
    count_scores({batch_, heads_, queries_, keys_});
    return;
  }
  const at::IntArrayRef q_ends = arguments_.actual_seq_qlen.value_or(at::IntArrayRef());
  const at::IntArrayRef kv_ends = arguments_.actual_seq_kvlen.value_or(at::IntArrayRef());
  check_.require(
      !q_ends.empty() && q_ends.size() == kv_ends.size(),
      "layout TND needs actual_seq_qlen and actual_seq_kvlen, equally long and not empty, but got ",
      q_ends.size(),
      " and ",
      kv_ends.size(),
      " entries");
  std::size_t used = q_ends.size();
  while (used > 0 && q_ends[used - 1] == 0 && kv_ends[used - 1] == 0) {
    --used;
  }
  const auto range_of =
      [&](const char* name, at::IntArrayRef ends, std::size_t i, const at::Tensor& tensor) {
        const std::int64_t begin = i == 0 ? 0 : ends[i - 1];
        check_.require(
            begin <= ends[i] && ends[i] <= tensor.size(0),
            name,
            " must hold cumulative ends that rise to at most T = ",
            tensor.size(0),
            ", but entry ",
            i,
            " is ",
            ends[i]);
        return Range{begin, ends[i] - begin};
      };
  queries_ = keys_ = 0;
  for (std::size_t i = 0; i < used; ++i) {
    const Range queries = range_of("actual_seq_qlen", q_ends, i, arguments_.query);
    const Range keys = range_of("actual_seq_kvlen", kv_ends, i, arguments_.key);
    const std::int64_t first_score = numels_;
    count_scores({heads_, queries.size, keys.size});
    packed_.push_back({0, queries, keys, first_score, band_of(queries.size, keys.size)});
    queries_ = std::max(queries_, queries.size);
    keys_ = std::max(keys_, keys.size);
  }
}

void AttentionProblem::check_mask() const {
  const std::int64_t mode = arguments_.sparse_mode;
  const bool packed = layout_ == Layout::TND;
  check_.require(
      mode >= 0 && (packed ? mode <= 8 && mode != 5 : mode <= 6),
      "sparse_mode must be 0 to ",
      packed ? "8, but not 5, in layout TND" : "6",
      ", but got ",
      mode);
  const at::Tensor& mask = arguments_.atten_mask;
  if (!mask.defined()) {
    return;
  }
  check_.simulator_limit(mode <= kWindow, c10::str("sparse_mode ", mode));
  check_.require(
      mask.scalar_type() == at::kBool || mask.scalar_type() == at::kByte,
      "atten_mask must be bool or uint8, with True for dropped, but got ",
      mask.scalar_type());
  const at::IntArrayRef sizes = mask.sizes();
  if (has_compressed_mask()) {
    check_.require(
        is_one_of(sizes, {{kCompressedMaskSize, kCompressedMaskSize}}),
        "sparse_mode ",
        mode,
        " needs an atten_mask of shape [2048, 2048], but got ",
        sizes);
    const Band band = band_of(0, 0);
    check_.require(band.low <= band.high, "pre_tockens and next_tockens leave an empty band");
    return;
  }
  const std::int64_t b = batch_, n = heads_, q = queries_, k = keys_;
  check_.require(
      is_one_of(sizes, {{q, k}}) ||
          (!packed && is_one_of(sizes, {{b, n, q, k}, {b, 1, q, k}, {1, 1, q, k}})),
      "atten_mask must have shape ",
      packed ? "[max Sq, max Skv]"
             : "[B, N, Sq, Skv], [B, 1, Sq, Skv], [1, 1, Sq, Skv] or [Sq, Skv]",
      " with Sq = ",
      q,
      " and Skv = ",
      k,
      ", but got ",
      sizes);
}

void AttentionProblem::check_addends() const {
  if (const at::Tensor& pse = arguments_.pse; pse.defined()) {
    check_.same_dtype("pse", pse, arguments_.query);
    check_.simulator_limit(layout_ != Layout::TND, "pse in layout TND");
    const std::int64_t b = batch_, n = heads_, q = queries_, k = keys_;
    check_.simulator_limit(
        q <= kCompressedPseRows || pse.dim() != 4 || pse.size(2) != kCompressedPseRows,
        "a pse compressed to 1024 rows");
    check_.require(
        is_one_of(pse.sizes(), {{b, n, q, k}, {b, n, 1, k}, {1, n, q, k}}),
        "pse must have shape [B, N, Sq, Skv], [B, N, 1, Skv] or [1, N, Sq, Skv], the first being ",
        at::IntArrayRef({b, n, q, k}),
        ", but got ",
        pse.sizes());
  }
  if (const at::Tensor& sink = arguments_.sink; sink.defined()) {
    check_.floating("sink", sink, {heads_});
    check_.require(
        sink.scalar_type() == wide_dtype(arguments_.query),
        "sink must be ",
        wide_dtype(arguments_.query),
        ", but got ",
        sink.scalar_type());
  }
  if (const at::Tensor& bits = arguments_.dropout_mask;
      bits.defined() && arguments_.keep_prob < 1) {
    check_.require(
        bits.scalar_type() == at::kByte && bits.numel() >= (numels_ + 7) / 8,
        "dropout_mask must be uint8, with a bit for each of ",
        numels_,
        " scores, but got ",
        bits.scalar_type(),
        " of shape ",
        bits.sizes());
  }
}

bool AttentionProblem::has_compressed_mask() const {
  return arguments_.atten_mask.defined() && arguments_.sparse_mode >= kTopLeft;
}

Band AttentionProblem::band_of(std::int64_t queries, std::int64_t keys) const {
  if (!has_compressed_mask()) {
    return {-kFar, arguments_.is_causal ? 0 : kFar};
  }
  const std::int64_t shift = arguments_.sparse_mode == kTopLeft ? 0 : keys - queries;
  if (arguments_.sparse_mode != kWindow) {
    return {-kFar, shift};
  }
  return {
      shift - std::clamp(arguments_.pre_tockens, -kFar, kFar),
      shift + std::clamp(arguments_.next_tockens, -kFar, kFar)};
}

at::DimVector AttentionProblem::output_sizes() const {
  at::DimVector sizes(arguments_.query.sizes());
  sizes.back() = sizes.back() / head_size_ * value_size_;
  return sizes;
}

at::DimVector AttentionProblem::statistics_sizes() const {
  if (layout_ == Layout::TND) {
    return {arguments_.query.size(0), heads_, kStatisticCopies};
  }
  return {batch_, heads_, queries_, kStatisticCopies};
}

AttentionProblem::Sizes AttentionProblem::by_head(
    at::IntArrayRef axes, std::int64_t absent, std::int64_t head, std::int64_t element) const {
  switch (layout_) {
    case Layout::BSND:
      return {axes[0], axes[2], axes[1], axes[3]};
    case Layout::BSH:
      return {axes[0], head, axes[1], element};
    case Layout::SBH:
      return {axes[1], head, axes[0], element};
    case Layout::TND:
      return {absent, axes[1], axes[0], axes[2]};
    default:
      return {axes[0], axes[1], axes[2], axes[3]};
  }
}

AttentionProblem::Sizes AttentionProblem::sizes_by_head(
    const at::Tensor& tensor, std::int64_t heads) const {
  return by_head(tensor.sizes(), 1, heads, tensor.size(-1) / std::max<std::int64_t>(heads, 1));
}

at::Tensor AttentionProblem::part_of(
    const at::Tensor& tensor,
    std::int64_t all_heads,
    std::int64_t batch,
    Range heads,
    Range positions) const {
  const std::int64_t size = sizes_by_head(tensor, all_heads)[3];
  const Sizes strides = by_head(tensor.strides(), 0, size * tensor.stride(-1), tensor.stride(-1));
  return tensor.as_strided(
      {heads.size, positions.size, size},
      {strides[1], strides[2], strides[3]},
      tensor.storage_offset() + batch * strides[0] + heads.begin * strides[1] +
          positions.begin * strides[2]);
}

at::Tensor AttentionProblem::queries_of(const at::Tensor& tensor, const Slab& slab) const {
  return part_of(tensor, heads_, slab.sequence.batch, slab.heads, slab.sequence.queries);
}

at::Tensor AttentionProblem::keys_of(const at::Tensor& tensor, const Slab& slab) const {
  return part_of(tensor, kv_heads_, slab.sequence.batch, slab.kv_heads, slab.sequence.keys);
}

at::Tensor AttentionProblem::statistics_of(const at::Tensor& tensor, const Slab& slab) const {
  if (layout_ != Layout::TND) {
    return slab.heads.of(tensor[slab.sequence.batch], 0);
  }
  const at::Tensor rows = slab.sequence.queries.of(tensor, 0);
  // Unless asked, a chip fills the shape [T, N, 8] with an [N, Sq, 8] block for each sequence.
  const bool head_major = arguments_.softmax_layout.empty();
  return slab.heads.of(
      head_major ? rows.view({heads_, rows.size(0), kStatisticCopies}) : rows.transpose(0, 1), 0);
}

void AttentionProblem::for_each_slab(c10::function_ref<void(const Slab&)> visit) const {
  const std::int64_t group = heads_ / kv_heads_;
  const auto cut = [&](const Sequence& sequence) {
    if (sequence.queries.size == 0) {
      return;
    }
    const std::int64_t room = kScoresPerTile / std::max(sequence.keys.size, head_size_);
    const std::int64_t rows =
        std::clamp<std::int64_t>(room / group, 1, std::min(sequence.queries.size, kMaxRowsPerTile));
    // A slab's keys and values are widened whole, so they count too.
    const std::int64_t step = std::max<std::int64_t>(room / std::max(group * rows, head_size_), 1);
    for (std::int64_t first = 0; first < kv_heads_; first += step) {
      const std::int64_t count = std::min(step, kv_heads_ - first);
      visit({sequence, {first * group, count * group}, {first, count}, rows});
    }
  };
  if (layout_ == Layout::TND) {
    std::ranges::for_each(packed_, cut);
    return;
  }
  for (std::int64_t batch = 0; queries_ > 0 && batch < batch_; ++batch) {
    cut({batch, {0, queries_}, {0, keys_}, numels_ / batch_ * batch, band_of(queries_, keys_)});
  }
}

std::vector<Tile> AttentionProblem::tiles_of(const Slab& slab) {
  const Sequence& sequence = slab.sequence;
  const auto clamped = [&](std::int64_t key) {
    return std::clamp<std::int64_t>(key, 0, sequence.keys.size);
  };
  std::vector<Tile> tiles;
  for (std::int64_t row = 0; row < sequence.queries.size; row += slab.rows_per_tile) {
    const std::int64_t rows = std::min(slab.rows_per_tile, sequence.queries.size - row);
    const std::int64_t first = clamped(row + sequence.band.low);
    tiles.push_back({{row, rows}, {first, clamped(row + rows + sequence.band.high) - first}});
  }
  return tiles;
}

} // namespace op_api::fused
