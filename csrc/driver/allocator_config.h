// The options of PYTORCH_NPU_ALLOC_CONF, and the sizes that follow from them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "driver/units.h"

namespace torchnpu_sim::driver {

inline constexpr std::size_t kGranule = 512;
inline constexpr std::size_t kLargestSmall = kMiB;
inline constexpr std::size_t kSmallSegment = 2 * kMiB;
inline constexpr std::size_t kLargeSegment = 20 * kMiB;
inline constexpr std::size_t kSmallestOwnSegment = 10 * kMiB;
inline constexpr std::size_t kOwnSegmentStep = 2 * kMiB;
inline constexpr std::size_t kHugePage = 1024 * kMiB;
inline constexpr std::size_t kOneExbibyte = std::size_t{1} << 60;

struct AllocatorConfig {
  /// Who gives the text. `Npu` is torch_npu's function, which takes fewer keys than torch's.
  enum class Setter : std::uint8_t { Torch, Npu };

  bool expandable_segments = false;
  bool huge_pages = false;
  bool collects_garbage = false;
  bool expandable_pinned_memory = false; // changes nothing, but graphs refuse it
  std::size_t max_split_size = SIZE_MAX;
  std::size_t max_unsplit_excess = kLargeSegment;
  std::size_t large_segment_size = kLargeSegment;
  std::size_t large_page_size = kLargeSegment; // unless `large_segment_size` is set
  std::size_t alignment = 16 << 10;            // of large blocks in expandable segments
  double memory_fraction = 1;                  // when the device starts
  /// Into how many steps each doubling of a size is divided, from 1 MiB up. 0 for granules.
  std::array<std::size_t, 16> divisions{};

  // What torch_npu rejects throws std::invalid_argument where it raises a ValueError, and otherwise
  // std::runtime_error. If `lenient`, it is passed over instead.
  static AllocatorConfig from_environment(bool lenient);
  AllocatorConfig updated(std::string_view text, Setter setter, bool lenient) const;

  /// The size of the block for `size` > 0 bytes, padding included.
  std::size_t rounded(std::size_t size) const {
    const std::size_t doublings = std::bit_width(size / (2 * kMiB));
    const std::size_t steps = divisions[std::min(doublings, divisions.size() - 1)];
    if (steps > 1 && std::bit_floor(size) / steps >= kGranule) {
      return round_up(size, std::bit_floor(size) / steps);
    }
    return round_up(size, kGranule);
  }

  // These two take a rounded size.
  std::size_t segment_size_for(std::size_t size) const {
    if (size <= kLargestSmall) {
      return kSmallSegment;
    }
    if (huge_pages) {
      return round_up(size, kHugePage);
    }
    return size < kSmallestOwnSegment ? large_segment_size : round_up(size, kOwnSegmentStep);
  }

  std::size_t page_size_for(std::size_t size) const {
    if (size <= kLargestSmall) {
      return kSmallSegment;
    }
    if (huge_pages) {
      return kHugePage;
    }
    return large_segment_size != kLargeSegment ? large_segment_size : large_page_size;
  }
};

} // namespace torchnpu_sim::driver
