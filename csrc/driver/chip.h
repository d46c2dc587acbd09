#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace torchnpu_sim::driver {

/// A product line. Chips of one family accept the same operators and dtypes.
struct Family {
  std::string_view name;
  std::string_view product; // the name in CANN's documents
  int index;                // position in yaml/chips.yaml; per-family tables use the same order
  bool limited;             // false for the ideal chip, to which no rule applies
  bool bfloat16;
  bool jit_compile;     // the default of torch.npu.set_compile_mode
  bool wide_reductions; // collectives can reduce float64 and uint64
  std::size_t padding;  // bytes that the allocator adds to each request
};

struct Chip {
  std::string_view name;
  const Family* family;
  int soc_version;
  int cube_cores;
  int vector_cores;
  std::size_t l2_bytes;
  std::size_t memory_bytes;
};

// Generated from yaml/chips.yaml.
std::span<const Family> all_families();
std::span<const Chip> all_chips();
const Chip& default_chip();

} // namespace torchnpu_sim::driver
