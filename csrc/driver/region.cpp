#include "driver/region.h"

#include <algorithm>
#include <functional>
#include <numeric>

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
    Address low,
    Address high,
    const Visit& visit,
    std::size_t axis,
    std::size_t shift,
    std::size_t index) const {
  const Address base = start_ + shift;
  if (axis == axes_.size()) {
    return base < high && low < base + run_ && visit(base, index);
  }
  const auto [count, step] = axes_[axis];
  const Address first_end = base + span_from(axis + 1);
  for (std::size_t i = low < first_end ? 0 : (low - first_end) / step + 1;
       i < count && base + i * step < high;
       ++i) {
    if (any_run_in(low, high, visit, axis + 1, shift + i * step, index * count + i)) {
      return true;
    }
  }
  return false;
}

void Region::for_each_run_in(Address low, Address high, const RunVisitor& visit) const {
  any_run_in(low, high, [&](Address run, std::size_t index) {
    const Address first = std::max(run, low);
    visit({first, std::min(run + run_, high) - first, index * run_ + (first - run)});
    return false;
  });
}

bool Region::interleaves_with(const Region& other) const {
  std::size_t period = 0;
  for (const Region* region : {this, &other}) {
    for (const Axis& axis : region->axes_) {
      period = std::gcd(period, axis.step);
    }
  }
  if (period == 0) {
    return false;
  }
  const std::size_t lead = (other.start_ % period + period - start_ % period) % period;
  return run_ <= lead && lead + other.run_ <= period;
}

bool Region::overlaps(const Region& other) const {
  if (end() <= other.start_ || other.end() <= start_ || interleaves_with(other)) {
    return false;
  }
  const bool has_fewer_runs = run_count() <= other.run_count();
  const Region& few = has_fewer_runs ? *this : other;
  const Region& many = has_fewer_runs ? other : *this;
  return few.any_run_in(many.start(), many.end(), [&](Address run, std::size_t /*index*/) {
    return many.any_run_in(run, run + few.run_, [](Address, std::size_t) { return true; });
  });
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
