#pragma once

#include <cstddef>

namespace torchnpu_sim::driver {

/// How many more bytes the process could touch before Linux kills it, at best. A simulated device
/// is often larger than that. Reads files, so ask only before large work.
std::size_t available_host_bytes();

} // namespace torchnpu_sim::driver
