#include "op_api/attention/attention_scores.h"

#include <ATen/core/PhiloxRNGEngine.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <cstring>
#include <limits>

#include "device/generator.h"

namespace op_api::fused {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();
constexpr std::int64_t kWordsPerCounter = 4; // of Philox

bool is_strictly_upper(const at::Tensor& mask) {
  static constexpr std::array<char, kCompressedMaskSize> kZeros{};
  const at::Tensor dense = mask.contiguous();
  const auto* row = static_cast<const char*>(dense.const_data_ptr());
  for (std::size_t kept = 1; kept <= kZeros.size(); ++kept, row += kZeros.size()) {
    if (std::memcmp(row, kZeros.data(), kept) != 0 ||
        std::memchr(row + kept, 0, kZeros.size() - kept) != nullptr) {
      return false;
    }
  }
  return true;
}

/// Which of a tile's scores lie outside `band`, as [rows, keys]. Undefined if none does.
at::Tensor outside(Band band, const Tile& tile, const at::Tensor& like) {
  const std::int64_t corner = tile.keys.begin - tile.rows.begin;
  const std::int64_t low = std::max(band.low, corner - tile.rows.size) - corner;
  const std::int64_t high = std::min(band.high, corner + tile.keys.size) - corner;
  if (low <= 1 - tile.rows.size && high >= tile.keys.size - 1) {
    return {};
  }
  return like.new_ones({tile.rows.size, tile.keys.size}, at::kBool)
      .triu_(low)
      .tril_(high)
      .logical_not_();
}

} // namespace

DropoutStream DropoutStream::draw(c10::Device device) {
  at::Generator generator = torchnpu_sim::default_generator(device.index());
  const std::scoped_lock lock(generator.mutex());
  const std::uint64_t offset = generator.get_offset();
  generator.set_offset(offset + 4); // as every random kernel does
  return {static_cast<std::int64_t>(generator.current_seed()), static_cast<std::int64_t>(offset)};
}

void DropoutStream::fill(std::span<bool> kept, std::int64_t first, double keep_prob) const {
  const auto threshold = static_cast<std::uint64_t>(std::ldexp(keep_prob, 32));
  at::Philox4_32 words(seed, /*subsequence=*/offset, first / kWordsPerCounter);
  for (std::int64_t skipped = 0; skipped < first % kWordsPerCounter; ++skipped) {
    words();
  }
  for (bool& each : kept) {
    each = words() < threshold;
  }
}

at::Tensor by_group(const at::Tensor& left, const at::Tensor& right) {
  const std::int64_t rows = left.size(0) / right.size(0) * left.size(1);
  return left.reshape({right.size(0), rows, left.size(2)})
      .bmm(right)
      .view({left.size(0), left.size(1), right.size(2)});
}

at::Tensor scores_of(const at::Tensor& tensor, const Slab& slab, const Tile& tile) {
  at::Tensor part = tile.keys.of(tensor[tensor.size(0) == 1 ? 0 : slab.sequence.batch], 2);
  part = part.size(0) == 1 ? part : slab.heads.of(part, 0);
  return part.size(1) == 1 ? part : tile.rows.of(part, 1);
}

AttentionScores::AttentionScores(
    Checks check,
    const AttentionArguments& arguments,
    const AttentionProblem& problem,
    DropoutStream stream,
    torchnpu_sim::Launch& launch)
    : arguments_(arguments), stream_(stream) {
  if (arguments.pse.defined()) {
    pse_ = launch.input(arguments.pse);
  }
  if (problem.has_compressed_mask()) {
    check.require(
        is_strictly_upper(launch.input(arguments.atten_mask)),
        "sparse_mode ",
        arguments.sparse_mode,
        " needs an atten_mask that is True exactly above the diagonal; with any other a chip "
        "returns wrong values");
  } else if (arguments.atten_mask.defined()) {
    const at::Tensor mask = launch.input(arguments.atten_mask);
    full_mask_ = mask.dim() == 2 ? mask.unsqueeze(0).unsqueeze(0) : mask;
  }
  if (has_dropout() && arguments.dropout_mask.defined()) {
    dropout_bits_ = launch.input(arguments.dropout_mask).contiguous();
  }
}

at::Tensor AttentionScores::logits(
    const Slab& slab, const Tile& tile, const at::Tensor& q, const at::Tensor& k) const {
  at::Tensor scores = by_group(q, k.mT());
  if (pse_.defined()) {
    scores.add_(scores_of(pse_, slab, tile));
  }
  scores.mul_(arguments_.scale);
  const at::Tensor dropped = full_mask_.defined() ? scores_of(full_mask_, slab, tile).to(at::kBool)
                                                  : outside(slab.sequence.band, tile, scores);
  return dropped.defined() ? scores.masked_fill_(dropped, kMasked) : scores;
}

at::Tensor AttentionScores::dropout_factors(
    const Slab& slab, const Tile& tile, const at::Tensor& scores) const {
  const Sequence& sequence = slab.sequence;
  const at::Tensor kept = scores.new_empty(scores.sizes(), at::kBool);
  const auto* bits =
      dropout_bits_.defined() ? dropout_bits_.const_data_ptr<std::uint8_t>() : nullptr;
  bool* next = kept.data_ptr<bool>();
  for (std::int64_t head = slab.heads.begin; head < slab.heads.begin + slab.heads.size; ++head) {
    for (std::int64_t row = tile.rows.begin; row < tile.rows.begin + tile.rows.size; ++row) {
      const std::int64_t first = sequence.first_score +
                                 (head * sequence.queries.size + row) * sequence.keys.size +
                                 tile.keys.begin;
      if (bits == nullptr) {
        stream_.fill(std::span(next, tile.keys.size), first, arguments_.keep_prob);
        next += tile.keys.size;
        continue;
      }
      for (std::int64_t score = first; score < first + tile.keys.size; ++score) {
        *next++ = std::bitset<8>(bits[score / 8])[score % 8];
      }
    }
  }
  return kept.to(scores.scalar_type()).div_(arguments_.keep_prob);
}

bool AttentionScores::mask_exceeds_window(const Slab& slab, const Tile& tile) const {
  if (!full_mask_.defined() || arguments_.sparse_mode != 0) {
    return false;
  }
  const std::int64_t far = slab.sequence.queries.size + slab.sequence.keys.size;
  const Band window{
      -std::clamp(arguments_.pre_tockens, -far, far),
      std::clamp(arguments_.next_tockens, -far, far)};
  const at::Tensor excluded = outside(window, tile, full_mask_);
  return excluded.defined() &&
         scores_of(full_mask_, slab, tile).logical_not().logical_and(excluded).any().item<bool>();
}

} // namespace op_api::fused
