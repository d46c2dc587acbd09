#include "python/lane_memory.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "driver/driver.h"

namespace torchnpu_sim::python {
namespace {

using driver::Address;

bool holds(const driver::Block& block, Address address, std::size_t nbytes) {
  const std::size_t offset = address - block.address;
  return address >= block.address && offset < block.requested && nbytes <= block.requested - offset;
}

void add_range(std::map<Address, Address>& ranges, Address start, Address end) {
  auto next = ranges.upper_bound(start);
  const bool joins_previous = next != ranges.begin() && std::prev(next)->second >= start;
  const auto range = joins_previous ? std::prev(next) : ranges.emplace_hint(next, start, end);
  for (; next != ranges.end() && next->first <= end; next = ranges.erase(next)) {
    end = std::max(end, next->second);
  }
  range->second = std::max(range->second, end);
}

} // namespace

void LaneMemory::add_argument(const at::Tensor& tensor) {
  if (const c10::Storage& storage = tensor.storage();
      storage.data() != nullptr && storage.nbytes() > 0) {
    driver::BlockRef block = block_of(storage.data_ptr());
    const Address address = block->address;
    allocations_[address].block = std::move(block);
  }
}

LaneMemory::Allocation* LaneMemory::find(Address address, std::size_t nbytes) {
  if (const auto next = allocations_.upper_bound(address); next != allocations_.begin()) {
    if (Allocation& known = std::prev(next)->second; holds(*known.block, address, nbytes)) {
      return &known;
    }
  }
  if (!reaches_all_) {
    return nullptr;
  }
  driver::BlockRef block = driver::Driver::get().find_block(address);
  if (!block || !holds(*block, address, nbytes) ||
      block->segment->stream.device != run_->stream().device) {
    return nullptr;
  }
  Allocation& found = allocations_[block->address];
  found.block = std::move(block);
  return &found;
}

std::vector<LaneMemory::Run> LaneMemory::runs_of(
    Addresses addresses, std::size_t total_bytes, Lanes& strays) {
  TORCH_CHECK(run_ != nullptr, "This Triton kernel has ended.");
  std::vector<Run> runs;
  const std::size_t size = addresses.empty() ? 0 : total_bytes / addresses.size();
  for (std::size_t lane = 0; lane < addresses.size(); ++lane) {
    const Address address = addresses[lane];
    Run* last = runs.empty() ? nullptr : &runs.back();
    const bool stays = last != nullptr && holds(*last->allocation->block, address, size);
    if (stays && address == last->address + last->nbytes &&
        lane * size == last->offset + last->nbytes) {
      last->nbytes += size;
    } else if (Allocation* allocation = stays ? last->allocation : find(address, size)) {
      runs.push_back({allocation, address, lane * size, size});
    } else {
      strays.push_back(lane);
    }
  }
  return runs;
}

std::span<std::byte> LaneMemory::use(const Run& run, Use use) {
  Allocation& allocation = *run.allocation;
  if (run_->sanitizing()) {
    Ranges& ranges = use == Use::Write ? allocation.written : allocation.read;
    add_range(ranges, run.address, run.address + run.nbytes);
  }
  return allocation.block->translate(run.address, run.nbytes);
}

LaneMemory::Lanes LaneMemory::load(Addresses addresses, std::span<std::byte> values) {
  Lanes strays;
  for (const Run& run : runs_of(addresses, values.size(), strays)) {
    std::ranges::copy(use(run, Use::Read), values.subspan(run.offset).begin());
  }
  return strays;
}

LaneMemory::Lanes LaneMemory::store(Addresses addresses, std::span<const std::byte> values) {
  Lanes strays;
  const std::vector<Run> runs = runs_of(addresses, values.size(), strays);
  if (strays.empty()) {
    for (const Run& run : runs) {
      const std::span<std::byte> target = use(run, Use::Write);
      check_host_room(run.nbytes, target);
      std::ranges::copy(values.subspan(run.offset, run.nbytes), target.begin());
    }
  }
  return strays;
}

/// Evenly spaced ranges of one length go as one region, since the sanitizer keeps only so many.
void LaneMemory::report(const driver::Block& block, const Ranges& ranges, Use use) {
  for (auto each = ranges.begin(); each != ranges.end();) {
    const auto [start, end] = *each++;
    const Address step = each != ranges.end() ? each->first - start : end - start;
    std::int64_t count = 1;
    for (; each != ranges.end() && each->first == start + (count * step) &&
           each->second == end + (count * step);
         ++each) {
      ++count;
    }
    const std::array<std::int64_t, 2> sizes{count, static_cast<std::int64_t>(end - start)};
    const std::array<std::int64_t, 2> strides{static_cast<std::int64_t>(step), 1};
    run_->note(block, {start, 1, sizes, strides}, use);
  }
}

void LaneMemory::report_accesses() {
  for (const auto& [address, allocation] : allocations_) {
    report(*allocation.block, allocation.read, Use::Read);
    report(*allocation.block, allocation.written, Use::Write);
  }
}

void LaneMemory::close() {
  run_ = nullptr;
  allocations_.clear();
}

} // namespace torchnpu_sim::python
