// The allocator's private pools for graphs; see Note [Graph pools].

#include <cstring>

#include "driver/caching_allocator.h"
#include "driver/driver.h"

namespace torchnpu_sim::driver {

std::weak_ptr<void> CachingAllocator::watch(Block& block) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<void>& life = owner_of_bytes(block).life;
  if (life == nullptr) {
    life = std::make_shared<bool>();
  }
  return life;
}

void CachingAllocator::retain_pool(PoolId id) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<GraphPool>& pool = pools_[id];
  if (pool == nullptr) {
    pool = std::make_shared<GraphPool>(GraphPool{.id = id, .number = ++last_pool_number_});
  }
  ++pool->graphs;
}

void CachingAllocator::release_pool(PoolId id) {
  const std::scoped_lock lock(mutex_);
  if (--pools_.at(id)->graphs == 0) {
    pools_.erase(id);
  }
}

void CachingAllocator::enter_pool(int stream, PoolId id) {
  const std::scoped_lock lock(mutex_);
  pool_of_stream_[stream] = pools_.at(id);
  ++capturing_streams_;
}

void CachingAllocator::leave_pool(int stream) {
  const std::scoped_lock lock(mutex_);
  pool_of_stream_[stream] = nullptr;
  --capturing_streams_;
}

void CachingAllocator::add_to_pool(
    Segment& segment, std::shared_ptr<const GraphPool> pool, HostBytes bytes) {
  segment.pool = std::move(pool);
  segment.whole = std::make_unique<Block>();
  Block& whole = *segment.whole;
  whole.segment = &segment;
  whole.address = segment.address;
  whole.size = whole.requested = segment.size;
  whole.state = BlockState::Allocated;
  whole.references = 1; // the segment's, so that it is never freed as a block
  whole.bytes = std::move(bytes);
}

/// The block's part of its segment's bytes, filled with `contents` if there are any.
HostBytes CachingAllocator::bytes_in_pool(const Block& block, const HostBytes& contents) {
  std::byte* data = block.segment->whole->translate(block.address, block.requested).data();
  if (contents.data() != nullptr) {
    std::memcpy(data, contents.data(), block.requested);
  }
  return {data, [](void* /*borrowed*/) {}};
}

void CachingAllocator::drop_segment(const Segment& segment) {
  if (RaceDetector* detector = Driver::race_detector(); detector && segment.whole != nullptr) {
    detector->on_free(*segment.whole);
  }
  segments_.erase(Address{segment.address});
}

} // namespace torchnpu_sim::driver
