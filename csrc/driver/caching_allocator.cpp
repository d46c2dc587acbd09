#include "driver/caching_allocator.h"

#include <array>
#include <chrono>
#include <iomanip>
#include <sstream>
#include <string>

#include "driver/fault_handler.h"
#include "driver/journal.h"
#include "driver/units.h"

namespace torchnpu_sim::driver {
namespace {

constexpr std::size_t kGranule = 512;
constexpr std::size_t kLargestSmall = kMiB;
constexpr std::size_t kSmallSegment = 2 * kMiB;
constexpr std::size_t kLargeSegment = 20 * kMiB;
constexpr std::size_t kSmallestOwnSegment = 10 * kMiB;
constexpr std::size_t kOwnSegmentStep = 2 * kMiB;
constexpr std::size_t kOneExbibyte = std::size_t{1} << 60;

constexpr std::size_t round_up(std::size_t size, std::size_t step) {
  return (size + step - 1) / step * step;
}

constexpr std::size_t segment_size_for(std::size_t size) {
  if (size <= kLargestSmall) {
    return kSmallSegment;
  }
  return size < kSmallestOwnSegment ? kLargeSegment : round_up(size, kOwnSegmentStep);
}

std::int64_t signed_size(std::size_t size, int sign) {
  return sign * static_cast<std::int64_t>(size);
}

bool is_split(const Block& block) {
  return block.size != block.segment->size;
}

auto free_key(const Block& block) {
  const Segment& segment = *block.segment;
  return std::tuple(segment.small, segment.stream.id, block.size, segment.serial, block.address);
}

std::string format_size(std::size_t nbytes) {
  if (nbytes <= 1024) {
    return std::to_string(nbytes) + " bytes";
  }
  constexpr std::array kUnits{" KiB", " MiB", " GiB"};
  std::size_t unit = 0;
  double amount = static_cast<double>(nbytes) / 1024;
  for (; amount > 1024 && unit + 1 < kUnits.size(); ++unit) {
    amount /= 1024;
  }
  std::ostringstream text;
  text << std::fixed << std::setprecision(2) << amount << kUnits[unit];
  return text.str();
}

} // namespace

BlockRef CachingAllocator::allocate(
    std::size_t nbytes, int stream, HostBytes&& bytes, std::shared_ptr<void> context) {
  Block* block = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    const std::size_t size = rounded(nbytes);
    if (const auto fit = best_fit(size, stream); fit != free_blocks_.end()) {
      block = fit->second;
      remove_free(*block);
    } else if (block = new_segment(size, stream); block == nullptr) {
      ++stats_.num_alloc_retries;
      release_unused_segments();
      if (block = new_segment(size, stream); block == nullptr) {
        throw_out_of_memory(nbytes, stream);
      }
    }
    block->requested = nbytes;
    block->context = std::move(context);
    split(*block, size);
    count_allocation(*block, +1);
    note(MemoryEvent::Action::Alloc, block->address, nbytes, stream, block->context);
  }
  try {
    block->bytes = bytes.data() != nullptr ? std::move(bytes) : HostBytes::allocate(nbytes);
  } catch (...) {
    free(*block);
    throw;
  }
  block->references.store(1, std::memory_order_release); // only now can `find` see it
  return BlockRef::reclaim(block);
}

void CachingAllocator::free(Block& block) noexcept {
  const HostBytes bytes = std::move(block.bytes); // freed after the lock is released
  const std::scoped_lock lock(mutex_);
  note(
      MemoryEvent::Action::Free,
      block.address,
      block.requested,
      block.segment->stream.id,
      block.context);
  count_allocation(block, -1);
  block.requested = 0;
  block.context.reset();

  auto& blocks = block.segment->blocks;
  auto merged = blocks.find(block.address);
  if (const auto next = std::next(merged); next != blocks.end() && next->second.requested == 0) {
    remove_free(next->second);
    merged->second.size += next->second.size;
    spare_block_ = blocks.extract(next);
  }
  if (merged != blocks.begin() && std::prev(merged)->second.requested == 0) {
    const auto previous = std::prev(merged);
    remove_free(previous->second);
    previous->second.size += merged->second.size;
    spare_block_ = blocks.extract(merged);
    merged = previous;
  }
  add_free(merged->second);
}

bool CachingAllocator::fits(std::size_t nbytes, int stream) const {
  const std::scoped_lock lock(mutex_);
  const std::size_t size = rounded(nbytes);
  const auto unreleasable = static_cast<std::size_t>(
      stats_.allocated_bytes.all.current + stats_.inactive_split_bytes.all.current);
  return best_fit(size, stream) != free_blocks_.end() ||
         unreleasable + segment_size_for(size) <= allowed_;
}

void CachingAllocator::refuse(std::size_t nbytes, int stream) {
  const std::scoped_lock lock(mutex_);
  ++stats_.num_alloc_retries;
  release_unused_segments();
  throw_out_of_memory(nbytes, stream);
}

BlockRef CachingAllocator::find(Address address) {
  const std::scoped_lock lock(mutex_);
  const auto after = segments_.upper_bound(address);
  if (after == segments_.begin()) {
    return {};
  }
  Block& block = std::prev(std::prev(after)->second.blocks.upper_bound(address))->second;
  if (address - block.address >= block.requested) {
    return {};
  }
  // The count may be falling to zero in another thread; a block must not come back from there.
  int count = block.references.load(std::memory_order_relaxed);
  while (count > 0 &&
         !block.references.compare_exchange_weak(count, count + 1, std::memory_order_acquire)) {
  }
  return count > 0 ? BlockRef::reclaim(&block) : BlockRef();
}

void CachingAllocator::empty_cache() {
  const std::scoped_lock lock(mutex_);
  release_unused_segments();
}

void CachingAllocator::set_memory_fraction(double fraction) {
  const std::scoped_lock lock(mutex_);
  allowed_ = static_cast<std::size_t>(fraction * static_cast<double>(options_.capacity));
}

std::size_t CachingAllocator::unallocated_bytes() const {
  const std::scoped_lock lock(mutex_);
  const auto allocated = static_cast<std::size_t>(stats_.allocated_bytes.all.current);
  return allowed_ > allocated ? allowed_ - allocated : 0;
}

MemoryStats CachingAllocator::stats() const {
  const std::scoped_lock lock(mutex_);
  MemoryStats stats = stats_;
  stats.fold_peaks_into_lifetime();
  return stats;
}

void CachingAllocator::reset_peak_stats() {
  const std::scoped_lock lock(mutex_);
  stats_.fold_peaks_into_lifetime();
  stats_.for_each_stat([](Stat& stat) { stat.peak = stat.current; });
}

void CachingAllocator::reset_accumulated_stats() {
  const std::scoped_lock lock(mutex_);
  stats_.for_each_stat([](Stat& stat) { stat.allocated = stat.freed = 0; });
  stats_.num_alloc_retries = stats_.num_ooms = stats_.num_sync_all_streams = 0;
  stats_.num_device_alloc = stats_.num_device_free = 0;
}

std::vector<SegmentSnapshot> CachingAllocator::snapshot() const {
  const std::scoped_lock lock(mutex_);
  std::vector<SegmentSnapshot> result;
  for (const auto& [start, segment] : segments_) {
    result.push_back({start, segment.size, segment.stream, segment.small, {}});
    for (const auto& [address, block] : segment.blocks) {
      result.back().blocks.push_back({address, block.size, block.requested, block.context});
    }
  }
  return result;
}

void CachingAllocator::record_history(std::size_t max_events) {
  const std::scoped_lock lock(mutex_);
  max_events_ = max_events;
  while (history_.size() > max_events) {
    history_.pop_front();
  }
}

std::vector<MemoryEvent> CachingAllocator::history() const {
  const std::scoped_lock lock(mutex_);
  return {history_.begin(), history_.end()};
}

std::size_t CachingAllocator::rounded(std::size_t nbytes) const {
  return round_up(std::min(nbytes, kOneExbibyte) + options_.padding, kGranule);
}

FreeBlocks::const_iterator CachingAllocator::best_fit(std::size_t size, int stream) const {
  const bool small = size <= kLargestSmall;
  const auto fit = free_blocks_.lower_bound({small, stream, size, 0, 0});
  if (fit == free_blocks_.end() || std::get<0>(fit->first) != small ||
      std::get<1>(fit->first) != stream) {
    return free_blocks_.end();
  }
  // A block that may not be split only serves a request of nearly its size.
  const std::size_t limit = options_.max_split_size;
  const bool wasteful = fit->second->size >= (size < limit ? limit : size + kLargeSegment);
  return wasteful ? free_blocks_.end() : fit;
}

Block* CachingAllocator::new_segment(std::size_t size, int stream) {
  const std::size_t segment_size = segment_size_for(size);
  if (static_cast<std::size_t>(stats_.reserved_bytes.all.current) + segment_size > allowed_) {
    return nullptr;
  }
  AddressRange range = AddressRange::reserve(segment_size);
  if (!range) {
    throw std::runtime_error(
        "The host has no " + format_size(segment_size) +
        " of address space left for a simulated npu segment; check `ulimit -v`.");
  }
  explain_device_faults();
  const Address address = range.start();
  Segment& segment = segments_[address];
  segment = {
      this,
      next_serial_++,
      address,
      segment_size,
      {options_.device, stream},
      size <= kLargestSmall,
      {},
      std::move(range)};
  Block& block = segment.blocks[address];
  block.segment = &segment;
  block.address = address;
  block.size = segment_size;
  ++stats_.num_device_alloc;
  count_segment(segment, +1);
  note(MemoryEvent::Action::SegmentAlloc, address, segment_size, stream);
  return &block;
}

void CachingAllocator::split(Block& block, std::size_t size) {
  const std::size_t remaining = block.size - size;
  const bool worthwhile = block.segment->small
                              ? remaining >= kGranule
                              : remaining > kLargestSmall && size < options_.max_split_size;
  if (worthwhile) {
    auto& blocks = block.segment->blocks;
    if (!spare_block_.empty()) {
      spare_block_.key() = block.address + size;
    }
    Block& rest = spare_block_.empty() ? blocks[block.address + size]
                                       : blocks.insert(std::move(spare_block_)).position->second;
    rest.segment = block.segment;
    rest.address = block.address + size;
    rest.size = remaining;
    block.size = size;
    add_free(rest);
  }
}

void CachingAllocator::add_free(Block& block) {
  if (spare_entry_.empty()) {
    block.free_entry = free_blocks_.emplace(free_key(block), &block).first;
  } else {
    spare_entry_.key() = free_key(block);
    spare_entry_.mapped() = &block;
    block.free_entry = free_blocks_.insert(std::move(spare_entry_)).position;
  }
  if (is_split(block)) {
    stats_.inactive_split.add(*block.segment, +1);
    stats_.inactive_split_bytes.add(*block.segment, signed_size(block.size, +1));
  }
}

void CachingAllocator::remove_free(const Block& block) {
  spare_entry_ = free_blocks_.extract(block.free_entry);
  if (is_split(block)) {
    stats_.inactive_split.add(*block.segment, -1);
    stats_.inactive_split_bytes.add(*block.segment, signed_size(block.size, -1));
  }
}

void CachingAllocator::count_allocation(const Block& block, int sign) {
  stats_.allocation.add(*block.segment, sign);
  stats_.allocated_bytes.add(*block.segment, signed_size(block.size, sign));
  stats_.requested_bytes.add(*block.segment, signed_size(block.requested, sign));
  journal_memory(
      options_.device, stats_.allocated_bytes.all.current, stats_.reserved_bytes.all.current);
  if (block.size >= options_.max_split_size) {
    stats_.oversize_allocations.add(sign);
  }
}

void CachingAllocator::count_segment(const Segment& segment, int sign) {
  stats_.segment.add(segment, sign);
  stats_.reserved_bytes.add(segment, signed_size(segment.size, sign));
  if (segment.size >= options_.max_split_size) {
    stats_.oversize_segments.add(sign);
  }
}

void CachingAllocator::release_unused_segments() {
  ++stats_.num_sync_all_streams;
  for (auto entry = free_blocks_.begin(); entry != free_blocks_.end();) {
    const Block& block = *entry->second;
    if (is_split(block)) {
      ++entry;
      continue;
    }
    entry = free_blocks_.erase(entry);
    const Segment& segment = *block.segment;
    ++stats_.num_device_free;
    count_segment(segment, -1);
    note(MemoryEvent::Action::SegmentFree, segment.address, segment.size, segment.stream.id);
    segments_.erase(Address{segment.address});
  }
}

void CachingAllocator::throw_out_of_memory(std::size_t nbytes, int stream) {
  const std::size_t attempted = segment_size_for(rounded(nbytes));
  const auto allocated = static_cast<std::size_t>(stats_.allocated_bytes.all.current);
  const auto reserved = static_cast<std::size_t>(stats_.reserved_bytes.all.current);
  ++stats_.num_ooms;
  note(MemoryEvent::Action::OutOfMemory, options_.capacity - reserved, attempted, stream);
  if (nbytes >= kOneExbibyte) {
    throw OutOfMemory("NPU out of memory. Tried to allocate more than 1EB memory.");
  }
  throw OutOfMemory(
      "NPU out of memory. Tried to allocate " + format_size(attempted) + " (NPU " +
      std::to_string(options_.device) + "; " + format_size(options_.capacity) +
      " total capacity; " + format_size(allocated) + " already allocated; " +
      format_size(allocated) + " current active; " + format_size(options_.capacity - reserved) +
      " free; " + (allowed_ != options_.capacity ? format_size(allowed_) + " allowed; " : "") +
      format_size(reserved) +
      " reserved in total by PyTorch). Far more reserved than allocated memory means "
      "fragmentation, which max_split_size_mb in PYTORCH_NPU_ALLOC_CONF can reduce.");
}

void CachingAllocator::note(
    MemoryEvent::Action action,
    Address address,
    std::size_t size,
    int stream,
    const std::shared_ptr<void>& context) {
  if (max_events_ == 0) {
    return;
  }
  if (history_.size() == max_events_) {
    history_.pop_front();
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  history_.push_back({action, address, size, stream, now / std::chrono::microseconds(1), context});
}

} // namespace torchnpu_sim::driver
