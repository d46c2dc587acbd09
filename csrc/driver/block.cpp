#include "driver/block.h"

#include <sstream>
#include <stdexcept>

#include "driver/driver.h"

namespace torchnpu_sim::driver {

void Block::throw_outside(Address start, std::size_t nbytes) const {
  std::ostringstream message;
  message << "An access of " << nbytes << " bytes at device address 0x" << std::hex << start
          << " runs past its allocation, which has " << std::dec << requested << " bytes at 0x"
          << std::hex << address << ".";
  throw std::out_of_range(message.str());
}

void BlockRef::retire(Block& block) noexcept {
  // A thread that the fork left behind may hold the allocator's lock.
  if (in_bad_fork()) {
    return;
  }
  if (RaceDetector* detector = Driver::race_detector()) {
    detector->on_free(block);
  }
  block.segment->allocator->free(block);
}

} // namespace torchnpu_sim::driver
