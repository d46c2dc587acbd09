#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "driver/block.h"

namespace torchnpu_sim::driver {

/// The exact bytes of a strided tensor: one run of adjacent bytes, repeated along some axes.
class Region {
 public:
  Region(Address start, std::size_t nbytes) : start_(start), run_(nbytes) {}
  /// Strides count elements. No size may be 0.
  Region(
      Address start,
      std::size_t item_size,
      std::span<const std::int64_t> sizes,
      std::span<const std::int64_t> strides);

  Address start() const { return start_; }
  Address end() const { return start_ + span_from(0); }
  bool overlaps(const Region& other) const;
  /// True only if every byte of `other` is in this region; it may miss rarer such cases.
  bool surely_contains(const Region& other) const;
  /// Grows by `other` if that adjoins it and the union is again a region.
  bool absorb(const Region& other);

 private:
  struct Axis {
    std::size_t count;
    std::size_t step; // bytes

    bool operator==(const Axis&) const = default;
  };

  std::size_t span_from(std::size_t axis) const;
  std::size_t run_count() const;
  /// Whether `visit(run_start)` holds for a run that meets [low, high), below `axis` from `base`.
  template <class Visit>
  bool any_run_in(Address low, Address high, Visit visit, std::size_t axis, Address base) const;

  Address start_;
  std::size_t run_;
  std::vector<Axis> axes_; // largest step first
};

} // namespace torchnpu_sim::driver
