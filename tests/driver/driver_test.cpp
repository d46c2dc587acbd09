// Tests of csrc/driver, which needs no torch. test_driver.py builds and runs them.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "driver/caching_allocator.h"
#include "driver/race_detector.h"

#define EXPECT(condition)                                                     \
  if (!(condition)) {                                                         \
    std::cerr << __FILE__ << ":" << __LINE__ << ": failed: " #condition "\n"; \
    std::abort();                                                             \
  }

// The driver reads its chip from a generated table; these tests never start it.
const torchnpu_sim::driver::Chip& torchnpu_sim::driver::default_chip() {
  std::abort();
}
std::span<const torchnpu_sim::driver::Chip> torchnpu_sim::driver::all_chips() {
  return {};
}

namespace {

using namespace torchnpu_sim::driver;

constexpr std::size_t kMiB = std::size_t{1} << 20;

template <class Error, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void best_fit_splitting_and_merging() {
  CachingAllocator allocator({.capacity = 64 * kMiB, .padding = 32});
  std::vector<BlockRef> blocks;
  for (const std::size_t size : {4000, 100, 2000, 100}) {
    blocks.push_back(allocator.allocate(size, 0));
  }
  const Address base = blocks[0]->address;
  EXPECT(blocks[1]->address == base + 4096 && blocks[3]->address == base + 4096 + 512 + 2048);
  blocks[0] = blocks[2] = {};
  EXPECT(allocator.allocate(1500, 0)->address == base + 4096 + 512); // the smaller hole
  blocks[1] = {};
  EXPECT(allocator.allocate(6600, 0)->address == base); // three holes have become one
  allocator.empty_cache();
  EXPECT(allocator.stats().reserved_bytes.all.current == 2 * kMiB);
  blocks.clear();
  EXPECT(allocator.stats().inactive_split.all.current == 0);
  allocator.empty_cache();
  EXPECT(allocator.stats().reserved_bytes.all.current == 0);
}

void translation_checks_bounds() {
  CachingAllocator allocator({.capacity = 64 * kMiB, .padding = 32});
  BlockRef block = allocator.allocate(100, 0);
  const Address address = block->address;
  EXPECT(block->translate(address + 60, 40).data() == block->bytes.data() + 60);
  for (const auto& [start, size] : std::vector<std::pair<Address, std::size_t>>{
           {address + 60, 41}, {address - 1, 1}, {address + 101, 0}, {address + 1, SIZE_MAX}}) {
    EXPECT(throws<std::out_of_range>([&, start = start, size = size] {
      block->translate(start, size);
    }));
  }
  EXPECT(allocator.find(address + 99)->address == address);
  EXPECT(!allocator.find(address + 100) && !allocator.find(address - 1) && !allocator.find(0));
  block = {};
  EXPECT(!allocator.find(address));
}

/// Blocks tile their segments, no two free ones adjoin, and the statistics add up.
void expect_consistent(const CachingAllocator& allocator) {
  std::int64_t reserved = 0;
  std::int64_t allocated = 0;
  std::int64_t active = 0;
  std::int64_t requested = 0;
  std::int64_t split = 0;
  std::int64_t fixed_segments = 0;
  Address next = 0;
  for (const SegmentSnapshot& segment : allocator.snapshot()) {
    EXPECT(segment.address >= next);
    EXPECT(!segment.expandable || segment.size % ((segment.small ? 2 : 20) * kMiB) == 0);
    next = segment.address;
    bool after_free = false;
    for (const BlockSnapshot& block : segment.blocks) {
      const bool is_free = block.state == BlockState::Free;
      EXPECT(block.address == next && block.size % 512 == 0 && !(is_free && after_free));
      EXPECT(is_free == (block.requested == 0) && block.requested <= block.size);
      allocated += block.state == BlockState::Allocated ? block.size : 0;
      active += is_free ? 0 : block.size;
      requested += block.requested;
      split += is_free && !segment.expandable && segment.blocks.size() > 1 ? block.size : 0;
      next += block.size;
      after_free = is_free;
    }
    EXPECT(next == segment.address + segment.size);
    reserved += segment.size;
    fixed_segments += segment.expandable ? 0 : 1;
  }
  const MemoryStats stats = allocator.stats();
  EXPECT(stats.reserved_bytes.all.current == reserved);
  EXPECT(stats.allocated_bytes.all.current == allocated);
  EXPECT(stats.active_bytes.all.current == active);
  EXPECT(stats.requested_bytes.all.current == requested);
  EXPECT(stats.inactive_split_bytes.all.current == split);
  EXPECT(stats.segment.all.current == fixed_segments);
  EXPECT(reserved <= static_cast<std::int64_t>(allocator.options().capacity));
}

/// After `empty_cache`, an expandable segment keeps exactly the pages that a live block touches.
void expect_no_idle_page(const CachingAllocator& allocator) {
  for (const SegmentSnapshot& segment : allocator.snapshot()) {
    const std::size_t page = segment.expandable ? (segment.small ? 2 : 20) * kMiB : segment.size;
    for (Address start = segment.address; start < segment.address + segment.size; start += page) {
      EXPECT(std::ranges::any_of(segment.blocks, [&](const BlockSnapshot& block) {
        return block.state == BlockState::Allocated && block.address < start + page &&
               start < block.address + block.size;
      }));
    }
  }
}

enum class Segments { Fixed, Expandable, Switching };

void random_use_keeps_the_books(Segments kind, double fraction, unsigned seed) {
  const auto timeline = std::make_unique<Timeline>();
  AllocatorConfig config{
      .expandable_segments = kind != Segments::Fixed, .memory_fraction = fraction};
  CachingAllocator allocator(
      {.capacity = 200 * kMiB, .padding = 32, .timeline = timeline.get()}, config);
  const Stream side{0, 5};
  std::map<Address, std::size_t> held; // freed since the host last waited for `side`
  std::mt19937 random(seed);
  std::vector<BlockRef> slots(64);
  for (int step = 0; step < 4000; ++step) {
    BlockRef& slot = slots[random() % slots.size()];
    if (slot && random() % 8 == 0) {
      timeline->note_work(side);
      allocator.record_stream(*slot, side);
      held[slot->address] = slot->size;
    }
    slot = {};
    if (random() % 32 == 0) {
      timeline->host_wait(timeline->clock_of(side));
      held.clear();
      throws<OutOfMemory>([&] { allocator.allocate(1, 0); }); // takes the held blocks back
      EXPECT(allocator.stats().active.all.current == allocator.stats().allocation.all.current);
    }
    if (random() % 64 == 0) {
      allocator.empty_cache();
      held.clear();
      expect_no_idle_page(allocator);
    }
    if (kind == Segments::Switching && random() % 100 == 0) {
      config.expandable_segments = !config.expandable_segments;
      allocator.configure(config);
    }

    const std::size_t size = 1 + random() % (std::size_t{1} << (random() % 2 * 10 + random() % 18));
    const int stream = static_cast<int>(random() % 2);
    const bool fits = allocator.fits(size, stream);
    const auto before = static_cast<std::size_t>(allocator.stats().reserved_bytes.all.current);
    EXPECT(throws<OutOfMemory>([&] { slot = allocator.allocate(size, stream); }) != fits);
    expect_consistent(allocator);
    if (before + size + 20 * kMiB > fraction * 200 * kMiB) {
      held.clear(); // it may have run short, which ends every hold
    }
    if (slot) {
      EXPECT(allocator.find(slot->address + size - 1)->address == slot->address);
      EXPECT(!config.expandable_segments || slot->size == (size + 32 + 511) / 512 * 512);
      for (const auto& [address, length] : held) {
        EXPECT(address + length <= slot->address || slot->address + slot->size <= address);
      }
    }
  }
  EXPECT(allocator.stats().num_ooms > 0);
  slots.clear();
  allocator.empty_cache();
  EXPECT(allocator.snapshot().empty() && allocator.stats().reserved_bytes.all.current == 0);
}

void large_host_buffers_never_share_bytes() {
  std::mt19937 random(3);
  std::vector<std::pair<HostBytes, std::size_t>> slots(16);
  for (int step = 0; step < 2000; ++step) {
    const std::size_t index = random() % slots.size();
    auto& [bytes, size] = slots[index];
    for (std::size_t at = 0; at < size; at += kMiB / 16) {
      EXPECT(bytes.data()[at] == std::byte(index));
    }
    size = kMiB + random() % (8 * kMiB);
    bytes = HostBytes::allocate(size);
    for (std::size_t at = 0; at < size; at += kMiB / 16) {
      bytes.data()[at] = std::byte(index);
    }
  }
}

void threads_share_two_devices() {
  CachingAllocator first({.device = 0, .capacity = 1024 * kMiB});
  const auto timeline = std::make_unique<Timeline>();
  CachingAllocator second(
      {.device = 1, .capacity = 1024 * kMiB, .timeline = timeline.get()},
      {.expandable_segments = true});
  std::atomic<Address> latest = 0;
  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<BlockRef> slots(8);
    for (int step = 0; step < 12500; ++step) {
      CachingAllocator& allocator = random() % 2 == 0 ? first : second;
      BlockRef& slot = slots[random() % slots.size()];
      EXPECT(!slot || slot->bytes.data()[slot->requested - 1] == std::byte(seed));
      slot = allocator.allocate(step % 1000 == 0 ? 17 * kMiB : 1 + random() % 5000, random() % 2);
      slot->bytes.data()[slot->requested - 1] = std::byte(seed);
      // Look up a block that its owner may be freeing.
      const BlockRef found = allocator.find(latest.exchange(slot->address));
      EXPECT(!found || found->requested > 0);
      if (&allocator == &second && step % 16 == 0) {
        const Stream side{1, static_cast<int>(seed % 2)};
        timeline->note_work(side);
        allocator.record_stream(*slot, side);
        timeline->host_wait(timeline->clock_of({1, 0}));
      }
      if (step % 500 == 0) {
        allocator.empty_cache();
      }
    }
  };
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back(work, seed);
  }
  threads.clear();
  for (const CachingAllocator* allocator : {&first, &second}) {
    EXPECT(allocator->stats().allocated_bytes.all.current == 0);
    expect_consistent(*allocator);
  }
}

void regions_agree_with_sets_of_bytes() {
  std::mt19937 random(2);
  const auto draw = [&] {
    const Address start = random() % 40;
    const std::size_t item = 1 + random() % 2;
    const std::array<std::int64_t, 2> sizes{
        std::int64_t(1 + random() % 4), std::int64_t(1 + random() % 4)};
    const std::array<std::int64_t, 2> strides{
        std::int64_t(random() % 12), std::int64_t(random() % 5)};
    std::set<Address> bytes;
    for (std::int64_t i = 0; i < sizes[0] * sizes[1]; ++i) {
      const Address element =
          start + (i / sizes[1] * strides[0] + i % sizes[1] * strides[1]) * item;
      bytes.insert({element, element + item - 1});
    }
    return std::pair(Region(start, item, sizes, strides), bytes);
  };
  for (int round = 0; round < 20000; ++round) {
    const auto a = draw();
    const auto b = draw();
    const auto in_a = [&](Address byte) { return a.second.contains(byte); };
    EXPECT(a.first.overlaps(b.first) == std::ranges::any_of(b.second, in_a));
    EXPECT(!a.first.surely_contains(b.first) || std::ranges::all_of(b.second, in_a));

    std::vector<Address> packed;
    a.first.for_each_run([&](const Region::Run& run) {
      EXPECT(run.offset == packed.size());
      for (std::size_t i = 0; i < run.nbytes; ++i) {
        packed.push_back(run.start + i);
      }
    });
    EXPECT(packed.size() == a.first.nbytes() && std::set(packed.begin(), packed.end()) == a.second);
    std::set<Address> window;
    a.first.for_each_run_in(b.first.start(), b.first.end(), [&](const Region::Run& run) {
      for (std::size_t i = 0; i < run.nbytes; ++i) {
        EXPECT(packed.at(run.offset + i) == run.start + i);
        window.insert(run.start + i);
      }
    });
    EXPECT(
        window ==
        std::set(a.second.lower_bound(b.first.start()), a.second.lower_bound(b.first.end())));
  }
}

void waits_order_accesses() {
  CachingAllocator allocator({.capacity = 64 * kMiB});
  const BlockRef block = allocator.allocate(64, 0);
  const auto detector = std::make_unique<RaceDetector>();
  const CallSite site{"here", 1};
  const auto races = [&](Stream stream, bool writes) {
    const Access access{{block->address, 64}, writes, detector->launch(stream), "op", &site};
    return detector->access(*block, access).has_value();
  };
  const Stream a{0, 0};
  const Stream b{0, 1};
  const Stream c{1, 0};
  EXPECT(!races(a, true) && races(b, false));
  detector->stream_wait(c, detector->clock_of(a));
  detector->stream_wait(b, detector->clock_of(c));
  EXPECT(!races(b, false) && !races(c, false) && races(a, true));
  detector->host_wait(detector->clock_of_device(0));
  EXPECT(races(a, true));
  detector->host_wait(detector->clock_of_device(1));
  EXPECT(!races(a, true));
}

} // namespace

int main() {
  best_fit_splitting_and_merging();
  translation_checks_bounds();
  for (const Segments kind : {Segments::Fixed, Segments::Expandable, Segments::Switching}) {
    random_use_keeps_the_books(kind, 1, /*seed=*/1);
    random_use_keeps_the_books(kind, 0.75, /*seed=*/2);
  }
  large_host_buffers_never_share_bytes();
  threads_share_two_devices();
  regions_agree_with_sets_of_bytes();
  waits_order_accesses();
  std::cout << "all passed\n";
}
