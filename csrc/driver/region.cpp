#include "driver/region.h"

#include <algorithm>
#include <functional>

namespace torchnpu_sim::driver {

Region::Region(
    Address start,
    std::size_t item_size,
    std::span<const std::int64_t> sizes,
    std::span<const std::int64_t> strides)
    : start_(start), run_(item_size) {
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > 1 && strides[i] > 0) {
      axes_.push_back({static_cast<std::size_t>(sizes[i]), strides[i] * item_size});
    }
  }
  std::ranges::sort(axes_, std::greater(), &Axis::step);
  for (; !axes_.empty() && axes_.back().step <= run_; axes_.pop_back()) {
    run_ += (axes_.back().count - 1) * axes_.back().step;
  }
}

std::size_t Region::span_from(std::size_t axis) const {
  std::size_t span = run_;
  for (; axis < axes_.size(); ++axis) {
    span += (axes_[axis].count - 1) * axes_[axis].step;
  }
  return span;
}

std::size_t Region::run_count() const {
  std::size_t count = 1;
  for (const Axis& axis : axes_) {
    count *= axis.count;
  }
  return count;
}

template <class Visit>
bool Region::any_run_in(
    Address low, Address high, Visit visit, std::size_t axis, Address base) const {
  if (axis == axes_.size()) {
    return base < high && low < base + run_ && visit(base);
  }
  const auto [count, step] = axes_[axis];
  const Address first_end = base + span_from(axis + 1);
  for (std::size_t i = low < first_end ? 0 : (low - first_end) / step + 1;
       i < count && base + i * step < high;
       ++i) {
    if (any_run_in(low, high, visit, axis + 1, base + i * step)) {
      return true;
    }
  }
  return false;
}

bool Region::overlaps(const Region& other) const {
  if (run_count() > other.run_count()) {
    return other.overlaps(*this);
  }
  const auto meets_other = [&](Address run) {
    return other.any_run_in(run, run + run_, [](Address) { return true; }, 0, other.start_);
  };
  return any_run_in(other.start(), other.end(), meets_other, 0, start_);
}

bool Region::surely_contains(const Region& other) const {
  if (axes_.empty()) {
    return start_ <= other.start_ && other.end() <= end();
  }
  return axes_ == other.axes_ && start_ <= other.start_ &&
         other.start_ + other.run_ <= start_ + run_;
}

bool Region::absorb(const Region& other) {
  if (axes_ != other.axes_ ||
      (start_ + run_ != other.start_ && other.start_ + other.run_ != start_)) {
    return false;
  }
  start_ = std::min(start_, other.start_);
  run_ += other.run_;
  return true;
}

} // namespace torchnpu_sim::driver
