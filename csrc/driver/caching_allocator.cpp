#include "driver/caching_allocator.h"

#include <chrono>
#include <string>

#include "driver/fault_handler.h"
#include "driver/unreleasable.h"

namespace torchnpu_sim::driver {
namespace {

using Action = MemoryEvent::Action;

constexpr std::size_t kSmallestAligned = 2 * kMiB;

std::int64_t signed_size(std::size_t size, int sign) {
  return sign * static_cast<std::int64_t>(size);
}

bool counts_as_split(const Block& block) {
  return block.size != block.segment->size && !block.segment->expandable();
}

auto free_key(const Block& block) {
  const Segment& segment = *block.segment;
  return std::tuple(segment.small, segment.arena(), block.size, segment.serial, block.address);
}

} // namespace

CachingAllocator::CachingAllocator(Options options, const AllocatorConfig& config)
    : options_(options), config_(config), fraction_(config.memory_fraction) {}

BlockRef CachingAllocator::allocate(
    std::size_t nbytes, int stream, HostBytes&& bytes, std::shared_ptr<void> context) {
  Block* block = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (!held_.empty() && capturing_streams_ == 0) {
      held_.release_finished(*options_.timeline, [&](Block& finished) { recycle(finished); });
    }
    const std::size_t size = rounded(nbytes);
    const std::int64_t retries = stats_.num_alloc_retries;
    block = best_fit(size, stream);
    block = block != nullptr ? block : grow(size, stream);
    block = &carve(block != nullptr ? *block : make_room(nbytes, stream), size);
    block->state = BlockState::Allocated;
    block->requested = nbytes;
    block->context = std::move(context);
    count_allocation(*block, +1);
    count_active(*block, +1);
    note(Action::Alloc, block->address, nbytes, stream, block->context);
    if (plan_ != nullptr) {
      plan_->allocated(block->address, block->size, reserved());
      if (stats_.num_alloc_retries != retries) { // so all that could be released has been
        plan_->needs(reserved(), set_aside_);
      } else if (has_graph_pools() || !expandable_.empty()) {
        plan_->needs(unreleasable_bytes(stats_, free_blocks_), set_aside_);
      } else {
        plan_->needs(unreleasable_bytes(stats_), set_aside_);
      }
    }
  }
  try {
    if (block->segment->pool != nullptr) {
      block->bytes = bytes_in_pool(*block, bytes);
    } else {
      block->bytes = bytes.data() != nullptr ? std::move(bytes) : HostBytes::allocate(nbytes);
    }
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
      Action::FreeRequested,
      block.address,
      block.requested,
      block.segment->stream.id,
      block.context);
  count_allocation(block, -1);
  if (plan_ != nullptr) {
    plan_->freed(block.address);
  }
  block.life.reset();
  if (block.users.empty()) {
    recycle(block);
  } else {
    block.state = BlockState::Held;
    held_.add(block, *options_.timeline);
  }
}

void CachingAllocator::record_stream(Block& block, Stream stream) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(block.users, stream) == block.users.end()) {
    block.users.push_back(stream);
  }
}

BlockRef CachingAllocator::find(Address address) {
  const std::scoped_lock lock(mutex_);
  const auto after = segments_.upper_bound(address);
  if (after == segments_.begin()) {
    return {};
  }
  Segment& segment = std::prev(after)->second;
  Block& block = owner_of_bytes(std::prev(segment.blocks.upper_bound(address))->second);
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

CachingAllocator::Options CachingAllocator::options() const {
  const std::scoped_lock lock(mutex_);
  return options_;
}

void CachingAllocator::set_options(const Options& options) {
  const std::scoped_lock lock(mutex_);
  options_ = options;
}

AllocatorConfig CachingAllocator::config() const {
  const std::scoped_lock lock(mutex_);
  return config_;
}

void CachingAllocator::configure(const AllocatorConfig& config) {
  const std::scoped_lock lock(mutex_);
  config_ = config;
}

void CachingAllocator::set_memory_fraction(double fraction) {
  const std::scoped_lock lock(mutex_);
  fraction_ = fraction;
}

std::size_t CachingAllocator::unallocated_bytes() const {
  const std::scoped_lock lock(mutex_);
  if (plan_ != nullptr) {
    return kOneExbibyte;
  }
  const auto allocated = static_cast<std::size_t>(stats_.allocated_bytes.all.current);
  const std::size_t limit = std::max(allowed(), reserved()); // a page may reach past the fraction
  return limit - allocated;
}

MemoryStats CachingAllocator::stats() const {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

void CachingAllocator::reset_peak_stats() {
  const std::scoped_lock lock(mutex_);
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
    bool after_mapped = false;
    for (const auto& [address, block] : segment.blocks) {
      const bool mapped = block.state != BlockState::Unmapped;
      if (mapped && !after_mapped) {
        result.push_back({address, 0, segment.stream, segment.small, segment.expandable(), {}});
        result.back().pool = segment.pool != nullptr ? segment.pool->id : PoolId();
      }
      if (mapped) {
        result.back().size += block.size;
        result.back().blocks.push_back(
            {address, block.size, block.requested, block.state, block.context});
      }
      after_mapped = mapped;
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
  return config_.rounded(std::min(nbytes, kOneExbibyte) + options_.padding);
}

bool CachingAllocator::may_serve(
    const Segment& segment, std::size_t free_size, std::size_t size) const {
  if (free_size < size || (segment.expandable() && !config_.expandable_segments)) {
    return false;
  }
  // A block that may not be split only serves a request of nearly its size.
  const std::size_t limit = config_.max_split_size;
  return free_size < (size < limit ? limit : size + config_.max_unsplit_excess);
}

Block* CachingAllocator::best_fit(std::size_t size, int stream) const {
  const bool small = size <= kLargestSmall;
  const int arena = arena_for(stream);
  for (auto fit = free_blocks_.lower_bound({small, arena, size, 0, 0});
       fit != free_blocks_.end() && fit->second->segment->serves(small, arena);
       ++fit) {
    Block* block = fit->second;
    if (!block->segment->expandable()) {
      return may_serve(*block->segment, block->size, size) ? block : nullptr;
    }
    if (config_.expandable_segments) {
      return best_expandable_fit(fit);
    }
  }
  return nullptr;
}

/// Whether `bytes` more can be had for a request of `size`. As on a chip, a fraction is compared
/// with the segment that the request would need, even where only pages are mapped.
bool CachingAllocator::may_reserve(
    std::size_t reserved, std::size_t size, std::size_t bytes) const {
  return reserved + bytes <= limit() &&
         (allowed() == options_.capacity ||
          reserved + config_.segment_size_for(size) <= allowed() + borrowed_);
}

Block* CachingAllocator::grow(std::size_t size, int stream) {
  if (config_.expandable_segments) {
    return expand(size, stream);
  }
  const std::size_t segment_size = config_.segment_size_for(size);
  if (!may_reserve(reserved(), size, segment_size)) {
    return nullptr;
  }
  Block& block = add_segment(segment_size, 0, size <= kLargestSmall, stream);
  add_free(block);
  ++stats_.num_device_alloc;
  count_segment(*block.segment, +1);
  note(Action::SegmentAlloc, block.address, segment_size, stream);
  return &block;
}

Block& CachingAllocator::add_segment(
    std::size_t segment_size, std::size_t page_size, bool small, int stream) {
  const std::size_t alignment = page_size != 0 ? kSmallSegment : 1;
  AddressRange range = AddressRange::reserve(segment_size + alignment - 1);
  if (!range) {
    throw std::runtime_error(
        "The host has no " + format_size(segment_size) +
        " of address space left for a simulated npu segment; check `ulimit -v`.");
  }
  const std::shared_ptr<const GraphPool>& pool = pool_of_stream_[stream];
  HostBytes pools_bytes = pool != nullptr ? HostBytes::allocate(segment_size) : HostBytes();
  explain_device_faults();
  const Address address = round_up(range.start(), alignment);
  Segment& segment = segments_[address];
  segment = {
      this,
      next_serial_++,
      address,
      segment_size,
      {options_.device, stream},
      small,
      page_size,
      {},
      std::move(range)};
  if (pool != nullptr) {
    add_to_pool(segment, pool, std::move(pools_bytes));
  }
  Block& block = segment.blocks[address];
  block.entry = segment.blocks.begin();
  block.segment = &segment;
  block.address = address;
  block.size = segment_size;
  return block;
}

/// Takes the part that a request gets out of a free block.
Block& CachingAllocator::carve(Block& free_block, std::size_t size) {
  remove_free(free_block);
  Block* block = &free_block;
  if (size >= kSmallestAligned && block->segment->expandable() && config_.alignment != 0) {
    const std::size_t offset = block->address - block->segment->address;
    const std::size_t skipped = round_up(offset, config_.alignment) - offset;
    if (skipped != 0 && skipped + size <= block->size) {
      block = &split(free_block, skipped);
      add_free(free_block);
    }
  }
  const std::size_t remaining = block->size - size;
  if (block->segment->small || config_.expandable_segments
          ? remaining >= kGranule
          : remaining > kLargestSmall && size < config_.max_split_size) {
    add_free(split(*block, size));
  }
  return *block;
}

Block& CachingAllocator::split(Block& block, std::size_t size) {
  auto& blocks = block.segment->blocks;
  if (!spare_block_.empty()) {
    spare_block_.key() = block.address + size;
  }
  const auto next = std::next(block.entry);
  const auto entry = spare_block_.empty() ? blocks.try_emplace(next, block.address + size)
                                          : blocks.insert(next, std::move(spare_block_));
  Block& rest = entry->second;
  rest.entry = entry;
  rest.segment = block.segment;
  rest.address = block.address + size;
  rest.size = block.size - size;
  rest.state = block.state;
  block.size = size;
  return rest;
}

Block& CachingAllocator::merge(Block& block, BlockState state) {
  block.state = state;
  auto& blocks = block.segment->blocks;
  auto merged = block.entry;
  if (const auto next = std::next(merged); next != blocks.end() && next->second.state == state) {
    if (state == BlockState::Free) {
      remove_free(next->second);
    }
    merged->second.size += next->second.size;
    spare_block_ = blocks.extract(next);
  }
  if (merged != blocks.begin() && std::prev(merged)->second.state == state) {
    const auto previous = std::prev(merged);
    if (state == BlockState::Free) {
      remove_free(previous->second);
    }
    previous->second.size += merged->second.size;
    spare_block_ = blocks.extract(merged);
    merged = previous;
  }
  return merged->second;
}

/// Returns a block that nothing uses any more to its pool.
void CachingAllocator::recycle(Block& block) {
  note(
      Action::FreeCompleted,
      block.address,
      block.requested,
      block.segment->stream.id,
      block.context);
  count_active(block, -1);
  block.requested = 0;
  block.context.reset();
  add_free(merge(block, BlockState::Free));
}

void CachingAllocator::add_free(Block& block) {
  if (spare_entry_.empty()) {
    block.free_entry = free_blocks_.emplace(free_key(block), &block).first;
  } else {
    spare_entry_.key() = free_key(block);
    spare_entry_.mapped() = &block;
    block.free_entry = free_blocks_.insert(std::move(spare_entry_)).position;
  }
  if (counts_as_split(block)) {
    stats_.inactive_split.add(*block.segment, +1);
    stats_.inactive_split_bytes.add(*block.segment, signed_size(block.size, +1));
  }
}

void CachingAllocator::remove_free(const Block& block) {
  spare_entry_ = free_blocks_.extract(block.free_entry);
  if (counts_as_split(block)) {
    stats_.inactive_split.add(*block.segment, -1);
    stats_.inactive_split_bytes.add(*block.segment, signed_size(block.size, -1));
  }
}

void CachingAllocator::count_allocation(const Block& block, int sign) {
  stats_.allocation.add(*block.segment, sign);
  stats_.allocated_bytes.add(*block.segment, signed_size(block.size, sign));
  if (options_.peaks != nullptr && sign > 0) {
    options_.peaks->allocated.raise_to(stats_.allocated_bytes.all.current);
    options_.peaks->reserved.raise_to(stats_.reserved_bytes.all.current);
  }
  if (block.size >= config_.max_split_size) {
    stats_.oversize_allocations.add(sign);
  }
}

void CachingAllocator::count_active(const Block& block, int sign) {
  stats_.active.add(*block.segment, sign);
  stats_.active_bytes.add(*block.segment, signed_size(block.size, sign));
  stats_.requested_bytes.add(*block.segment, signed_size(block.requested, sign));
}

void CachingAllocator::count_segment(const Segment& segment, int sign) {
  stats_.segment.add(segment, sign);
  stats_.reserved_bytes.add(segment, signed_size(segment.size, sign));
  if (segment.size >= config_.max_split_size) {
    stats_.oversize_segments.add(sign);
  }
}

void CachingAllocator::remember(MemoryEvent event) {
  if (history_.size() == max_events_) {
    history_.pop_front();
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  event.time_us = now / std::chrono::microseconds(1);
  history_.push_back(std::move(event));
}

} // namespace torchnpu_sim::driver
