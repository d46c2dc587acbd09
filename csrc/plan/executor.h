// A plan applies every chip rule and makes every allocation, but skips the arithmetic on large
// tensors. See docs/internals/architecture.md.
#pragma once

#include <cstdint>

namespace torchnpu_sim::plan {

/// Makes the rest of this process a plan, on the devices and on the host.
void start();

/// Totals of all devices, since `start`.
struct Counters {
  std::int64_t launches = 0;
  std::int64_t skipped = 0; // of the launches
  double flops = 0;
};
Counters counters();

} // namespace torchnpu_sim::plan
