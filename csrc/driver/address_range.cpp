#include "driver/address_range.h"

#include <sys/mman.h>

#include <atomic>
#include <mutex>

namespace torchnpu_sim::driver {

/// Slots are reused and never freed, so that a signal handler can walk them without a lock.
struct AddressRange::Slot {
  Slot* const older;
  Slot* next_unused = nullptr;
  std::atomic<Address> start = 0;
  std::atomic<std::size_t> size = 0; // 0 while unused
};

namespace {

constinit std::atomic<AddressRange::Slot*> newest_slot = nullptr;
constinit AddressRange::Slot* unused_slots = nullptr;
constinit std::mutex slots_mutex; // for those who change either list

AddressRange::Slot* take_slot() {
  const std::scoped_lock lock(slots_mutex);
  if (unused_slots != nullptr) {
    return std::exchange(unused_slots, unused_slots->next_unused);
  }
  return newest_slot = new AddressRange::Slot{newest_slot};
}

} // namespace

AddressRange AddressRange::reserve(std::size_t nbytes) {
  AddressRange range;
  void* start =
      mmap(nullptr, nbytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start != MAP_FAILED) {
    range.slot_ = take_slot();
    range.slot_->start = reinterpret_cast<Address>(start);
    range.slot_->size = nbytes;
  }
  return range;
}

AddressRange::~AddressRange() {
  if (slot_ != nullptr) {
    munmap(reinterpret_cast<void*>(start()), slot_->size.exchange(0));
    const std::scoped_lock lock(slots_mutex);
    slot_->next_unused = std::exchange(unused_slots, slot_);
  }
}

Address AddressRange::start() const {
  return slot_->start;
}

bool is_device_address(Address address) noexcept {
  for (const AddressRange::Slot* slot = newest_slot; slot != nullptr; slot = slot->older) {
    if (address - slot->start < slot->size) {
      return true;
    }
  }
  return false;
}

} // namespace torchnpu_sim::driver
