#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "driver/block.h"

namespace torchnpu_sim::driver {

/// The exact bytes of a strided tensor: one run of adjacent bytes, repeated along some axes.
class Region {
 public:
  /// Adjacent bytes of a region.
  struct Run {
    Address start;
    std::size_t nbytes;
    std::size_t offset; // where they would be if all the region's runs were laid end to end
  };
  using RunVisitor = std::function<void(const Run&)>;

  Region(Address start, std::size_t nbytes) : start_(start), run_(nbytes) {}
  /// Strides count elements. No size may be 0.
  Region(
      Address start,
      std::size_t item_size,
      std::span<const std::int64_t> sizes,
      std::span<const std::int64_t> strides);

  Address start() const { return start_; }
  Address end() const { return start_ + span_from(0); }
  /// Of all runs together.
  std::size_t nbytes() const { return run_ * run_count(); }
  bool overlaps(const Region& other) const;
  /// True only if every byte of `other` is in this region; it may miss rarer such cases.
  bool surely_contains(const Region& other) const;
  /// Grows by `other` if that adjoins it and the union is again a region.
  bool absorb(const Region& other);
  void move_to(Address start) { start_ = start; }

  void for_each_run(const RunVisitor& visit) const { for_each_run_in(start(), end(), visit); }
  /// Visits the parts of the runs that lie in [low, high), at no cost for the others.
  void for_each_run_in(Address low, Address high, const RunVisitor& visit) const;

 private:
  struct Axis {
    std::size_t count;
    std::size_t step; // bytes

    bool operator==(const Axis&) const = default;
  };

  std::size_t span_from(std::size_t axis) const;
  std::size_t run_count() const;
  /// Whether the two take turns without meeting, as two columns of a matrix do.
  bool interleaves_with(const Region& other) const;
  /// Whether `visit(run_start, run_index)` holds for a run that meets [low, high). It searches
  /// below `axis`, in the `index`-th slice of that level, which is `shift` bytes from the start.
  template <class Visit>
  bool any_run_in(
      Address low,
      Address high,
      const Visit& visit,
      std::size_t axis = 0,
      std::size_t shift = 0,
      std::size_t index = 0) const;

  Address start_;
  std::size_t run_;
  std::vector<Axis> axes_; // largest step first
};

} // namespace torchnpu_sim::driver
