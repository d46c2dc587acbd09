// Tests of csrc/driver, which needs no torch. test_driver.py builds and runs them.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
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
  std::int64_t split = 0;
  for (const SegmentSnapshot& segment : allocator.snapshot()) {
    Address next = segment.address;
    bool after_free = false;
    for (const BlockSnapshot& block : segment.blocks) {
      const bool is_free = block.requested == 0;
      EXPECT(block.address == next && block.size % 512 == 0 && !(is_free && after_free));
      allocated += is_free ? 0 : block.size;
      split += is_free && segment.blocks.size() > 1 ? block.size : 0;
      next += block.size;
      after_free = is_free;
    }
    EXPECT(next == segment.address + segment.size);
    reserved += segment.size;
  }
  const MemoryStats stats = allocator.stats();
  EXPECT(stats.reserved_bytes.all.current == reserved);
  EXPECT(stats.allocated_bytes.all.current == allocated);
  EXPECT(stats.inactive_split_bytes.all.current == split);
  EXPECT(reserved <= static_cast<std::int64_t>(allocator.options().capacity));
}

void random_use_keeps_the_books() {
  CachingAllocator allocator({.capacity = 128 * kMiB, .padding = 32});
  std::mt19937 random(1);
  std::vector<BlockRef> slots(64);
  for (int step = 0; step < 5000; ++step) {
    BlockRef& slot = slots[random() % slots.size()] = {};
    const std::size_t size = 1 + random() % (std::size_t{1} << random() % 26);
    const int stream = static_cast<int>(random() % 2);
    const bool fits = allocator.fits(size, stream);
    EXPECT(throws<OutOfMemory>([&] { slot = allocator.allocate(size, stream); }) != fits);
    expect_consistent(allocator);
  }
  EXPECT(allocator.stats().num_ooms > 0);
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
  CachingAllocator second({.device = 1, .capacity = 1024 * kMiB});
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
  random_use_keeps_the_books();
  large_host_buffers_never_share_bytes();
  threads_share_two_devices();
  regions_agree_with_sets_of_bytes();
  waits_order_accesses();
  std::cout << "all passed\n";
}
