// The algorithm of SparseFillEmptyRows on plain memory: a stable grouping of entries by row, with
// one new entry for each row that has none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "driver/host_bytes.h"

namespace op_api {

/// `count` entries of a sparse tensor, each with `rank` coordinates and `item_size` bytes of value.
struct SparseEntries {
  const std::int64_t* indices;
  const std::byte* values;
  std::int64_t count;
  std::int64_t rank;
  std::size_t item_size;

  std::int64_t row(std::int64_t entry) const { return indices[entry * rank]; }
};

struct FilledRows {
  std::int64_t* indices;
  std::byte* values;
  bool* row_is_empty;
  std::int64_t* positions; // of each input entry in `indices` and `values`
};

/// Works in two steps, because the outputs can be allocated only after the first.
class RowFiller {
 public:
  /// Half the width of an index, so that twice as many rows' cursors stay in the cache.
  using Position = std::uint32_t;
  static constexpr std::int64_t kMostEntriesAndRows = std::numeric_limits<Position>::max();

  static std::size_t most_scratch_bytes(std::int64_t count, std::int64_t rows) {
    return (count + 2 * rows) * sizeof(Position);
  }

  /// Counts. Throws for the first entry whose row is not in [0, rows). Takes at most
  /// `most_scratch_bytes`, and none if the rows are in order.
  RowFiller(const SparseEntries& entries, std::int64_t rows);

  std::int64_t output_length() const { return entries_.count + empty_rows_; }

  /// Writes every element of the outputs. Uses up the counts.
  void fill(const std::byte* default_value, const FilledRows& out) &&;

 private:
  /// One thread's share of the entries.
  struct Chunk {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    // For ordered entries: the empty rows that go before the entries of earlier chunks.
    std::int64_t earlier_fillers = 0;
  };

  void split(std::int64_t most_chunks);
  bool count_if_ordered();
  void count_unordered();
  [[noreturn]] void refuse_first_bad_row() const;

  void copy_unchanged(const FilledRows& out) const;
  template <class Writer>
  void merge(Writer writer, const Chunk& chunk) const;
  template <class Writer>
  void scatter(Writer writer, std::int64_t chunk);

  /// For unordered entries: where the chunk's next entry of each row goes.
  Position* cursors(std::int64_t chunk) {
    return reinterpret_cast<Position*>(scratch_.data()) + chunk * rows_;
  }
  Position* empty_row_list() { return cursors(std::ssize(chunks_)); }

  SparseEntries entries_;
  std::int64_t rows_;
  std::int64_t empty_rows_ = 0;
  bool ordered_ = false;
  std::vector<Chunk> chunks_;
  torchnpu_sim::driver::HostBytes scratch_;
};

} // namespace op_api
