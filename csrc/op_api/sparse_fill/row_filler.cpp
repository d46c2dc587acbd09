#include "op_api/sparse_fill/row_filler.h"

#include <ATen/Parallel.h>
#include <c10/util/Exception.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

namespace op_api {
namespace {

constexpr std::int64_t kGrain = 32768;
constexpr std::int64_t kAhead = 32; // entries between a prefetch and its use
constexpr std::int64_t kAnyRank = 0;

/// Writes output entries. With the sizes known when compiling, each copy is one or two moves.
/// Pass it by value: a local copy cannot alias the outputs, so its fields stay in registers.
template <std::size_t ItemSize, std::int64_t Rank>
struct EntryWriter {
  SparseEntries in;
  FilledRows out;
  const std::byte* default_value;

  std::int64_t rank() const { return Rank == kAnyRank ? in.rank : Rank; }
  std::int64_t row(std::int64_t entry) const { return in.indices[entry * rank()]; }

  void prefetch(std::int64_t position) const {
    __builtin_prefetch(out.indices + position * rank(), /*rw=*/1);
    __builtin_prefetch(out.values + position * ItemSize, /*rw=*/1);
  }

  void copy(std::int64_t entry, std::int64_t position) const {
    std::memcpy(
        out.indices + position * rank(), in.indices + entry * rank(), rank() * sizeof(*in.indices));
    std::memcpy(out.values + position * ItemSize, in.values + entry * ItemSize, ItemSize);
  }

  void fill(std::int64_t row, std::int64_t position) const {
    out.indices[position * rank()] = row;
    std::fill_n(out.indices + position * rank() + 1, rank() - 1, 0);
    std::memcpy(out.values + position * ItemSize, default_value, ItemSize);
    out.row_is_empty[row] = true;
  }
};

template <class Use>
void with_writer(
    const SparseEntries& in, const FilledRows& out, const std::byte* default_value, Use use) {
  const auto of_size = [&]<std::size_t ItemSize>() {
    if (in.rank == 2) {
      use(EntryWriter<ItemSize, 2>{in, out, default_value});
    } else {
      use(EntryWriter<ItemSize, kAnyRank>{in, out, default_value});
    }
  };
  switch (in.item_size) {
    case 1:
      return of_size.template operator()<1>();
    case 2:
      return of_size.template operator()<2>();
    case 4:
      return of_size.template operator()<4>();
    case 8:
      return of_size.template operator()<8>();
    case 16:
      return of_size.template operator()<16>();
    default:
      TORCH_INTERNAL_ASSERT(false, "no dtype has ", in.item_size, " bytes");
  }
}

/// Calls `task(0)` to `task(count - 1)`, in parallel.
template <class Task>
void run_tasks(std::int64_t count, const Task& task) {
  at::parallel_for(0, count, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      task(i);
    }
  });
}

} // namespace

RowFiller::RowFiller(const SparseEntries& entries, std::int64_t rows)
    : entries_(entries), rows_(rows) {
  split(at::get_num_threads());
  ordered_ = count_if_ordered();
  if (!ordered_) {
    count_unordered();
  }
}

void RowFiller::split(std::int64_t most_chunks) {
  const std::int64_t count = std::clamp<std::int64_t>(entries_.count / kGrain, 1, most_chunks);
  chunks_.clear();
  for (std::int64_t i = 0; i < count; ++i) {
    chunks_.push_back({entries_.count * i / count, entries_.count * (i + 1) / count});
  }
}

/// Gives up at the first row that is out of order or out of range.
bool RowFiller::count_if_ordered() {
  std::atomic<bool> ordered = true;
  std::vector<std::int64_t> fillers(chunks_.size());
  run_tasks(std::ssize(chunks_), [&](std::int64_t i) {
    const Chunk chunk = chunks_[i];
    const std::int64_t row_before = chunk.begin > 0 ? entries_.row(chunk.begin - 1) : -1;
    std::int64_t previous = row_before;
    std::int64_t new_rows = 0;
    for (std::int64_t entry = chunk.begin; entry < chunk.end; ++entry) {
      const std::int64_t row = entries_.row(entry);
      if (row < previous) {
        ordered = false;
        return;
      }
      new_rows += row != previous ? 1 : 0;
      previous = row;
    }
    if (row_before < -1 || previous >= rows_) {
      ordered = false;
      return;
    }
    fillers[i] = previous - row_before - new_rows;
  });
  if (!ordered || (entries_.count > 0 && entries_.row(0) < 0)) {
    return false;
  }
  for (std::size_t i = 0; i < chunks_.size(); ++i) {
    chunks_[i].earlier_fillers = std::exchange(empty_rows_, empty_rows_ + fillers[i]);
  }
  empty_rows_ += entries_.count > 0 ? rows_ - 1 - entries_.row(entries_.count - 1) : rows_;
  return true;
}

/// A counting sort's first half: a histogram for each chunk, then their CSR offsets.
void RowFiller::count_unordered() {
  // Few enough histograms that the scratch memory does not grow with the number of threads.
  split(std::min(std::ssize(chunks_), 1 + entries_.count / std::max<std::int64_t>(rows_, 1)));
  const std::int64_t chunk_count = std::ssize(chunks_);
  const std::size_t scratch_bytes = (chunk_count + 1) * rows_ * sizeof(Position);
  scratch_ = torchnpu_sim::driver::HostBytes::allocate(scratch_bytes);

  std::atomic<bool> in_range = true;
  run_tasks(chunk_count, [&](std::int64_t i) {
    Position* counts = cursors(i);
    std::fill_n(counts, rows_, 0);
    for (std::int64_t entry = chunks_[i].begin; entry < chunks_[i].end; ++entry) {
      const std::int64_t row = entries_.row(entry);
      if (row < 0 || row >= rows_) {
        in_range = false;
        return;
      }
      ++counts[row];
    }
  });
  if (!in_range) {
    refuse_first_bad_row();
  }

  Position next = 0;
  std::int64_t empty_rows = 0;
  for (std::int64_t row = 0; row < rows_; ++row) {
    Position length = 0;
    for (std::int64_t i = 0; i < chunk_count; ++i) {
      length += std::exchange(cursors(i)[row], next + length);
    }
    const Position is_empty = length == 0 ? 1 : 0;
    empty_row_list()[empty_rows] = row; // kept only if it is empty, which saves a branch
    empty_rows += is_empty;
    next += length + is_empty;
  }
  empty_rows_ = empty_rows;
}

void RowFiller::refuse_first_bad_row() const {
  std::int64_t entry = 0;
  while (entry + 1 < entries_.count && entries_.row(entry) >= 0 && entries_.row(entry) < rows_) {
    ++entry;
  }
  TORCH_CHECK(
      false,
      "sparse_fill_empty_rows: indices[",
      entry,
      ", 0] = ",
      entries_.row(entry),
      " is not a row in [0, ",
      rows_,
      ")");
}

void RowFiller::copy_unchanged(const FilledRows& out) const {
  at::parallel_for(0, entries_.count, kGrain, [&](std::int64_t begin, std::int64_t end) {
    const SparseEntries& in = entries_;
    std::copy(
        in.indices + begin * in.rank, in.indices + end * in.rank, out.indices + begin * in.rank);
    std::copy(
        in.values + begin * in.item_size,
        in.values + end * in.item_size,
        out.values + begin * in.item_size);
    std::iota(out.positions + begin, out.positions + end, begin);
  });
}

/// Ordered entries need no offsets: the empty rows are the gaps between neighbours.
template <class Writer>
void RowFiller::merge(const Writer writer, const Chunk& chunk) const {
  const std::int64_t end = chunk.end;
  std::int64_t position = chunk.begin + chunk.earlier_fillers;
  std::int64_t next_row = chunk.begin > 0 ? writer.row(chunk.begin - 1) + 1 : 0;
  for (std::int64_t entry = chunk.begin; entry < end; ++entry) {
    const std::int64_t row = writer.row(entry);
    while (next_row < row) {
      writer.fill(next_row++, position++);
    }
    next_row = row + 1;
    writer.out.positions[entry] = position;
    writer.copy(entry, position++);
  }
  while (end == entries_.count && next_row < rows_) {
    writer.fill(next_row++, position++);
  }
}

/// Nearly every write here misses the cache, so each is announced some entries ahead.
template <class Writer>
void RowFiller::scatter(const Writer writer, std::int64_t chunk) {
  constexpr std::int64_t kBatch = 4096;
  Position* const cursor = cursors(chunk);
  std::int64_t* const positions = writer.out.positions;
  for (std::int64_t begin = chunks_[chunk].begin; begin < chunks_[chunk].end; begin += kBatch) {
    const std::int64_t end = std::min(begin + kBatch, chunks_[chunk].end);
    for (std::int64_t entry = begin; entry < end; ++entry) {
      __builtin_prefetch(cursor + writer.row(std::min(entry + kAhead, end - 1)), /*rw=*/1);
      positions[entry] = cursor[writer.row(entry)]++;
    }
    for (std::int64_t entry = begin; entry < end; ++entry) {
      writer.prefetch(positions[std::min(entry + kAhead, end - 1)]);
      writer.copy(entry, positions[entry]);
    }
  }
}

void RowFiller::fill(const std::byte* default_value, const FilledRows& out) && {
  std::fill_n(out.row_is_empty, rows_, false);
  if (ordered_ && empty_rows_ == 0) {
    copy_unchanged(out);
    return;
  }
  with_writer(entries_, out, default_value, [&](auto writer) {
    if (ordered_) {
      run_tasks(std::ssize(chunks_), [&](std::int64_t i) { merge(writer, chunks_[i]); });
      return;
    }
    run_tasks(std::ssize(chunks_), [&](std::int64_t i) { scatter(writer, i); });
    at::parallel_for(0, empty_rows_, kGrain, [&](std::int64_t begin, std::int64_t end) {
      for (const Position row : std::span(empty_row_list() + begin, end - begin)) {
        writer.fill(row, cursors(0)[row]);
      }
    });
  });
}

} // namespace op_api
