// A simulated device is often larger than its host. Linux hands out any amount of memory, and kills
// the process that touches too much of it, so large writes ask here first.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>

namespace torchnpu_sim::driver {

struct HostExhausted : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// How many more bytes the process could touch before Linux kills it, at best. Reads files.
std::size_t available_host_bytes();

/// Throws HostExhausted unless the host can take a write of `nbytes`: to new memory, or within
/// `target`, whose pages it may hold already. Far from the limit it reads files only now and then.
void check_host_room(std::size_t nbytes, std::span<const std::byte> target);

} // namespace torchnpu_sim::driver
