#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "driver/address_range.h"
#include "driver/host_bytes.h"
#include "driver/stream.h"
#include "driver/units.h"

namespace torchnpu_sim::driver {

// Note [Device addresses]
// A device address lies in a mapping that can never be read or written, so host code that
// dereferences one faults, as it would with a chip. The contents live in the block's HostBytes,
// and Block::translate is the only way from the one to the other.

// Note [Graph pools]
// A graph goes on using addresses that were freed during its capture, and that later captures of
// its pool have taken again. So the bytes of a pool belong to its segments and outlive the blocks.
// Whoever comes with a bare address gets the block that stands for the whole segment.

class CachingAllocator;
struct Block;
struct Segment;

using Blocks = std::map<Address, Block>;

/// Keyed by {small, arena, size, segment serial, address}, so that the best fit for a request is
/// the first entry at or after {small, arena, size}.
using FreeBlocks = std::map<std::tuple<bool, int, std::size_t, std::uint64_t, Address>, Block*>;

/// torch's name for a graph pool: (0, n) if the program made it, (n, 0) if a graph did.
using PoolId = std::pair<unsigned long long, unsigned long long>;

struct GraphPool {
  PoolId id;
  int number = 0; // from 1
  int graphs = 0; // while any uses the pool, its segments stay
};

/// Requests share memory only if they have the same stream and the same graph pool, or none.
inline int arena_of(int stream, const GraphPool* pool) {
  return pool != nullptr ? pool->number * kStreamsPerDevice + stream : stream;
}

enum class BlockState : std::uint8_t {
  Free,
  Allocated,
  Held,     // see Note [Held blocks]
  Unmapped, // whole pages of an expandable segment, with no memory behind them
};

/// A range of a segment.
struct Block {
  Segment* segment = nullptr;
  Address address = 0;
  std::size_t size = 0;      // padded and rounded
  std::size_t requested = 0; // 0 unless it is allocated or held
  BlockState state = BlockState::Free;
  Blocks::iterator entry;          // in its segment
  FreeBlocks::iterator free_entry; // while it is free
  std::atomic<int> references = 0;
  HostBytes bytes;
  std::shared_ptr<void> context; // who allocated it, while history is recorded
  std::vector<Stream> users;     // those given to `record_stream`
  std::shared_ptr<void> life;    // ends with the allocation; null until `watch` asks for it

  /// The host bytes of [start, start + nbytes). Throws std::out_of_range unless all were requested.
  std::span<std::byte> translate(Address start, std::size_t nbytes) const {
    const std::size_t offset = start - address;
    if (start < address || offset > requested || nbytes > requested - offset) {
      throw_outside(start, nbytes);
    }
    return {bytes.data() + offset, nbytes};
  }

 private:
  [[noreturn]] void throw_outside(Address start, std::size_t nbytes) const;
};

/// What the driver would hand out in one call. It serves one stream and one pool. An expandable one
/// is only a range of addresses, whose pages get memory as they are needed.
struct Segment {
  CachingAllocator* allocator = nullptr;
  std::uint64_t serial = 0; // orders equal free blocks alike on every run, unlike the address
  Address address = 0;
  std::size_t size = 0;
  Stream stream;
  bool small = false;
  std::size_t page_size = 0; // 0 unless it is expandable
  Blocks blocks;
  AddressRange range;
  std::shared_ptr<const GraphPool> pool = {}; // see Note [Graph pools]
  std::unique_ptr<Block> whole = {};          // null unless it is in such a pool

  int arena() const { return arena_of(stream.id, pool.get()); }
  bool serves(bool small_pool, int other_arena) const {
    return small == small_pool && arena() == other_arena;
  }
  /// Whether a graph may still use it, although all its blocks are free.
  bool is_kept() const { return pool != nullptr && (pool->graphs > 0 || whole->references > 1); }
  bool expandable() const { return page_size != 0; }
  Address page_floor(Address at) const { return address + round_down(at - address, page_size); }
  Address page_ceiling(Address at) const { return address + round_up(at - address, page_size); }
};

/// The block by which graphs and the sanitizer know this memory; see Note [Graph pools].
template <class AnyBlock>
AnyBlock& owner_of_bytes(AnyBlock& block) {
  AnyBlock* whole = block.segment->whole.get();
  return *(whole != nullptr ? whole : &block);
}

/// Shared ownership of a live block. The last owner returns it to its pool.
class BlockRef {
 public:
  BlockRef() = default;
  BlockRef(const BlockRef& other) : BlockRef(share(other.block_)) {}
  BlockRef(BlockRef&& other) noexcept : block_(other.release()) {}
  BlockRef& operator=(BlockRef other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~BlockRef() {
    if (block_ != nullptr && block_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      retire(*block_);
    }
  }

  /// Takes over a reference that `release` gave up.
  static BlockRef reclaim(Block* block) { return BlockRef(block); }
  /// A further reference to a block that the caller knows to be alive.
  static BlockRef share(Block* block) {
    if (block != nullptr) {
      block->references.fetch_add(1, std::memory_order_relaxed);
    }
    return BlockRef(block);
  }
  Block* release() { return std::exchange(block_, nullptr); }

  explicit operator bool() const { return block_ != nullptr; }
  Block& operator*() const { return *block_; }
  Block* operator->() const { return block_; }

 private:
  explicit BlockRef(Block* block) : block_(block) {}
  static void retire(Block& block) noexcept;

  Block* block_ = nullptr;
};

} // namespace torchnpu_sim::driver
