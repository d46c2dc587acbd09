#include "driver/memory_plan.h"

#include <utility>

namespace torchnpu_sim::driver {

void MemoryPlan::allocated(Address address, std::size_t size, std::size_t reserved) {
  const std::scoped_lock lock(mutex_);
  living_[address] = record_.lives.size();
  record_.lives.push_back({
      .size = static_cast<std::int64_t>(size),
      .born = ++record_.time,
      .reserved = static_cast<std::int64_t>(reserved),
  });
}

void MemoryPlan::freed(Address address) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = living_.extract(address)) {
    record_.lives[entry.mapped()].died = ++record_.time;
  }
}

void MemoryPlan::needs(std::size_t inside, std::size_t outside) {
  const std::scoped_lock lock(mutex_);
  if (inside + outside > record_.need.bytes) {
    record_.need = {record_.time, inside + outside, outside};
  }
}

void MemoryPlan::ran_out(std::size_t asked, std::size_t allocated, std::size_t reserved) {
  const std::scoped_lock lock(mutex_);
  if (!record_.shortage) {
    record_.shortage = {record_.time, asked, allocated, reserved};
    has_news_ = true;
  }
}

void MemoryPlan::set_origin(Address address, std::int64_t origin) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = living_.find(address); entry != living_.end()) {
    record_.lives[entry->second].origin = origin;
  }
}

void MemoryPlan::mark(Address address, std::int64_t marks) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = living_.find(address); entry != living_.end()) {
    std::int64_t& all = record_.lives[entry->second].marks;
    all |= marks; // NOLINT(bugprone-signed-bitwise): none is negative
  }
}

bool MemoryPlan::take_news_of_shortage() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(has_news_, false);
}

std::int64_t MemoryPlan::time() const {
  const std::scoped_lock lock(mutex_);
  return record_.time;
}

MemoryPlan::Record MemoryPlan::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

} // namespace torchnpu_sim::driver
