#include "plan/guesses.h"

#include <c10/core/DynamicCast.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "device/allocator.h"
#include "launch/aliases.h"
#include "plan/contents.h"
#include "plan/roles.h"

namespace torchnpu_sim::plan {
namespace {

// Note [Guessed tokens]
// Generation must go on until its cache is full, so no guess may choose the end token. Special
// tokens lie near either end of a vocabulary. In a row that is long enough to be one, guessed
// positions and the largest guessed numbers therefore lie in the middle half.
constexpr std::int64_t kShortestVocabulary = 1024;

/// The first of `count` numbers that no other guess has had. Every run gets the same.
std::uint64_t take_serials(std::int64_t count) {
  static std::atomic<std::uint64_t> next = 0;
  return next.fetch_add(count);
}

/// In [0, 1), by SplitMix64's mixing.
double uniform(std::uint64_t serial) {
  std::uint64_t bits = (serial + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27U) * 0x94D049BB133111EB;
  return static_cast<double>(bits >> 40U) * 0x1p-24;
}

std::span<std::byte> host_bytes_of(const at::Tensor& tensor) {
  const std::size_t extent = checked_extent(tensor);
  return tensor.is_cpu()
             ? std::span(static_cast<std::byte*>(tensor.data_ptr()), extent)
             : block_of(tensor.storage().data_ptr())->translate(address_of(tensor), extent);
}

/// Stores `value(serial, column)` in each element, a row along `dim` at a time.
template <class Value>
void guess_rows(const at::Tensor& tensor, std::int64_t dim, Value value) {
  if (tensor.numel() == 0) {
    return;
  }
  std::byte* const first = host_bytes_of(tensor).data();
  const auto item_size = static_cast<std::int64_t>(tensor.itemsize());
  const at::ScalarType dtype = tensor.scalar_type();
  const bool is_plain = at::isIntegralType(dtype, /*includeBool=*/true) ||
                        at::isComplexType(dtype) || (at::isFloatingType(dtype) && item_size > 1);
  const std::int64_t columns = tensor.dim() > 0 ? tensor.size(dim) : 1;
  const std::int64_t step = tensor.dim() > 0 ? tensor.stride(dim) * item_size : 0;
  std::uint64_t serial = take_serials(tensor.numel());
  for (std::int64_t row = 0; row < tensor.numel() / columns; ++row) {
    std::byte* element = first;
    for (std::int64_t axis = tensor.dim() - 1, rest = row; axis >= 0; --axis) {
      if (axis != dim) {
        element += rest % tensor.size(axis) * tensor.stride(axis) * item_size;
        rest /= tensor.size(axis);
      }
    }
    for (std::int64_t column = 0; column < columns; ++column, element += step) {
      if (is_plain) {
        c10::cast_and_store(dtype, element, value(serial++, column));
      } else {
        std::memset(element, 0x38, item_size); // positive and finite in every 8-bit float
      }
    }
  }
  set_content(tensor, Content::Guessed);
}

void guess_constant(const at::Tensor& tensor, double constant) {
  guess_rows(tensor, tensor.dim() - 1, [=](std::uint64_t, std::int64_t) { return constant; });
}

/// In [0.5, 1.5), which is safe to divide by and to take the root or the logarithm of.
void guess_numbers(const at::Tensor& tensor) {
  const std::int64_t columns = tensor.dim() > 0 ? tensor.size(-1) : 1;
  const std::int64_t margin = columns >= kShortestVocabulary ? columns / 4 : 0;
  guess_rows(tensor, tensor.dim() - 1, [=](std::uint64_t serial, std::int64_t column) {
    const bool is_in_the_middle = margin <= column && column < columns - margin;
    return 0.5 + uniform(serial) * (is_in_the_middle ? 1 : 0.5);
  });
}

/// Each position in turn, so those of a row differ, and experts get equal shares of the tokens.
void guess_positions(const Call& call, const at::Tensor& result) {
  const at::Tensor& input = call.arguments[0].toTensor();
  const c10::IValue* named = argument_named(call, "dim");
  const bool is_flat = input.dim() == 0 || (named != nullptr && named->isNone());
  const std::int64_t dim =
      c10::maybe_wrap_dim(named != nullptr && named->isInt() ? named->toInt() : -1, input.dim());
  const std::int64_t extent = is_flat ? input.numel() : input.size(dim);
  const bool has_rows = !is_flat && result.dim() == input.dim();
  const bool takes_few = !has_rows || result.size(dim) <= extent / 2;
  const std::int64_t margin = extent >= kShortestVocabulary && takes_few ? extent / 4 : 0;
  guess_rows(result, has_rows ? dim : result.dim() - 1, [=](std::uint64_t serial, std::int64_t) {
    return margin + static_cast<std::int64_t>(serial % (extent - 2 * margin));
  });
}

void guess_counts(std::int64_t total, const at::Tensor& result) {
  const std::int64_t bins = result.numel();
  guess_rows(result, 0, [=](std::uint64_t, std::int64_t bin) {
    return total / bins + (bin < total % bins ? 1 : 0);
  });
}

/// numpy reads a host tensor unseen, so a hollow one holds zeros, on pages that cost nothing.
void clear_pages(std::span<std::byte> bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t head =
      std::min(bytes.size(), -reinterpret_cast<std::uintptr_t>(bytes.data()) % page);
  const std::size_t whole = (bytes.size() - head) / page * page;
  std::ranges::fill(bytes.first(head), std::byte{});
  madvise(bytes.data() + head, whole, MADV_DONTNEED);
  std::ranges::fill(bytes.subspan(head + whole), std::byte{});
}

void make_hollow(const at::Tensor& tensor) {
  const bool owns_its_memory = tensor.is_cpu() && tensor.storage().resizable();
  if (owns_its_memory && tensor.is_non_overlapping_and_dense() &&
      content_of(tensor) != Content::Hollow) {
    clear_pages(host_bytes_of(tensor));
  }
  set_content(tensor, Content::Hollow);
}

bool holds_integers(const at::Tensor& tensor) {
  return at::isIntegralType(tensor.scalar_type(), /*includeBool=*/true);
}

struct GuessReads {
  std::mutex mutex;
  std::map<GuessRead, std::int64_t> counts;
};

GuessReads& all_guess_reads() {
  static auto* const instance = new GuessReads;
  return *instance;
}

} // namespace

void make_up(const at::Tensor& tensor) {
  if (is_large(tensor)) {
    make_hollow(tensor);
  } else if (holds_integers(tensor)) {
    guess_constant(tensor, tensor.scalar_type() == at::kBool ? 0 : 1);
  } else {
    guess_numbers(tensor);
  }
}

void make_up_result(const Call& call, std::string_view name, const at::Tensor& result) {
  using Gives = Role::Gives;
  const Role& role = role_of(call);
  const bool holds_positions =
      role.gives == Gives::Positions && (call.plan.return_count == 1 || name == "indices");
  // A made-up mask or index would decide shapes and branches by chance. While it is hollow, `any`,
  // `all` and `nonzero` give their safe answers.
  const bool has_a_guess =
      holds_positions || role.gives == Gives::Counts || role.gives == Gives::True || name == "info";
  // Those that are copied to the host are about to be read, but bytes are mostly whole storages.
  const bool will_be_read = role.copies && result.scalar_type() != at::kByte;
  const bool can_wait = !result.is_cpu() || (!will_be_read && result.nbytes() > limits().numbers);
  if (is_large(result) ||
      (holds_integers(result) && result.numel() > 1 && !has_a_guess && can_wait)) {
    make_hollow(result);
  } else if (holds_positions) {
    guess_positions(call, result);
  } else if (role.gives == Gives::Counts) {
    guess_counts(call.arguments[0].toTensor().numel(), result);
  } else if (has_a_guess) { // `info` is an error code of linear algebra
    guess_constant(result, role.gives == Gives::True ? 1 : 0);
  } else {
    make_up(result);
  }
}

void record_guess_read(std::string_view op, bool decides_shape) {
  GuessRead read{std::string(op), decides_shape, driver::current_origin()};
  const std::scoped_lock lock(all_guess_reads().mutex);
  ++all_guess_reads().counts[std::move(read)];
}

std::vector<std::pair<GuessRead, std::int64_t>> guess_reads() {
  const std::scoped_lock lock(all_guess_reads().mutex);
  return {all_guess_reads().counts.begin(), all_guess_reads().counts.end()};
}

} // namespace torchnpu_sim::plan
