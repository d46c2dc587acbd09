// The host of a program that has a `main` and no torch. Each kernel has ended when its launch
// returns, so there is nothing to wait for.

#include "ascendc/host.h"

#include <cstdlib>
#include <iostream>

namespace torchnpu_sim::ascendc {

/// A launch has no result, and few programs look at that of the next wait. So an error is the end.
void launch(std::shared_ptr<const Grid> grid) { // NOLINT(performance-unnecessary-value-param)
  try {
    check_launch(*grid);
    execute(*grid, stream_of(grid->placement.stream).device).publish(grid->name);
  } catch (const std::exception& error) {
    std::cerr << "torchnpu_sim error: " << error.what() << '\n';
    std::exit(EXIT_FAILURE);
  }
}

void move_bytes(
    const char* /*name*/,
    driver::Stream /*stream*/,
    std::initializer_list<const void*> /*pointers*/,
    std::function<void()> move) { // NOLINT(performance-unnecessary-value-param)
  move();
}

void check_host_may_move_bytes(const char* /*name*/) {}

void host_waits_for(driver::Stream /*stream*/) {}

void host_waits_for_device(int /*device*/) {}

} // namespace torchnpu_sim::ascendc
