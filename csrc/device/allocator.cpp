#include "device/allocator.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "device/counted_errors.h"
#include "device/device.h"
#include "device/poison.h"
#include "device/stream_task.h"
#include "device/synchronize.h"
#include "driver/host_memory.h"

namespace torchnpu_sim {
namespace {

using driver::Address;
using driver::Block;
using driver::BlockRef;
using driver::Driver;

std::atomic<std::shared_ptr<void> (*)()> context_source = nullptr;
std::atomic<std::int64_t (*)()> origin_source = nullptr;

void tell_profiler(const Block& block, int sign) {
  if (!c10::memoryProfilingEnabled() || driver::in_bad_fork() ||
      block.segment->allocator != &Driver::get().allocator(block.segment->stream.device)) {
    return;
  }
  const driver::MemoryStats stats = block.segment->allocator->stats();
  const auto size = static_cast<std::int64_t>(block.size);
  c10::reportMemoryUsageToProfiler(
      reinterpret_cast<void*>(block.address),
      sign * size,
      stats.allocated_bytes.all.current - (sign < 0 ? size : 0), // the free is yet to come
      stats.reserved_bytes.all.current,
      npu(block.segment->stream.device));
}

void release_block(void* context) {
  tell_profiler(*BlockRef::reclaim(static_cast<Block*>(context)), -1);
}

c10::CachingAllocator::Stat c10_stats(const driver::Stat& stat) {
  return {stat.current, stat.peak, stat.allocated, stat.freed};
}

c10::CachingAllocator::StatArray c10_stats(const driver::PoolStats& stats) {
  return {c10_stats(stats.all), c10_stats(stats.small_pool), c10_stats(stats.large_pool)};
}

driver::CachingAllocator& allocator_of(c10::DeviceIndex device) {
  return Driver::get().allocator(index_of(npu(device)));
}

void report_shortage(int device) {
  const driver::Settings& settings = Driver::get().settings();
  driver::record_finding(
      driver::FindingKind::OutOfMemory,
      "allocation",
      c10::str(
          "does not fit npu:",
          device,
          " (",
          settings.chip->name,
          " with ",
          driver::format_size(settings.memory_bytes),
          ")"));
}

[[noreturn]] void run_out_of_memory(int device, const driver::OutOfMemory& error) {
  report_shortage(device);
  C10_THROW_ERROR(OutOfMemoryError, error.what());
}

void tell_plan(driver::MemoryPlan& plan, const Block& block) {
  if (const auto find_origin = origin_source.load(std::memory_order_relaxed)) {
    plan.set_origin(block.address, find_origin());
  }
  if (plan.take_news_of_shortage()) {
    report_shortage(block.segment->stream.device);
  }
}

class DeviceAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(std::size_t nbytes) override {
    return torchnpu_sim::allocate(driver::selection.device, nbytes);
  }

  void copy_data(void* to, const void* from, std::size_t nbytes) const override {
    if (nbytes > 0) {
      const auto target = reinterpret_cast<Address>(to);
      const auto source = reinterpret_cast<Address>(from);
      std::memmove(
          block_at(target)->translate(target, nbytes).data(),
          block_at(source)->translate(source, nbytes).data(),
          nbytes);
    }
  }

  bool initialized() override { return Driver::started(); }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    if (!Driver::started()) {
      return;
    }
    for (int device = 0; device < Driver::get().settings().device_count; ++device) {
      wait_for_device(device); // as freeing does on a chip
      Driver::get().allocator(device).empty_cache();
    }
    driver::HostBytes::release_spares();
  }

  void recordStream(const c10::DataPtr& pointer, c10::Stream stream) override {
    const driver::Stream user = from_c10(stream);
    if (!pointer) {
      return;
    }
    const BlockRef block = block_of(pointer);
    if (&*block != block->segment->whole.get()) { // which is never freed
      block->segment->allocator->record_stream(*block, user);
    }
    if (auto* detector = Driver::race_detector()) {
      detector->record_stream(*block, user);
    }
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex device) override {
    const driver::CachingAllocator& allocator = allocator_of(device);
    const driver::MemoryStats stats = allocator.stats();
    c10::CachingDeviceAllocator::DeviceStats result;
    result.allocation = c10_stats(stats.allocation);
    result.allocated_bytes = c10_stats(stats.allocated_bytes);
    result.active = c10_stats(stats.active);
    result.active_bytes = c10_stats(stats.active_bytes);
    result.segment = c10_stats(stats.segment);
    result.reserved_bytes = c10_stats(stats.reserved_bytes);
    result.inactive_split = c10_stats(stats.inactive_split);
    result.inactive_split_bytes = c10_stats(stats.inactive_split_bytes);
    result.requested_bytes = c10_stats(stats.requested_bytes);
    result.oversize_allocations = c10_stats(stats.oversize_allocations);
    result.oversize_segments = c10_stats(stats.oversize_segments);
    result.num_alloc_retries = stats.num_alloc_retries;
    result.num_ooms = stats.num_ooms;
    result.num_sync_all_streams = stats.num_sync_all_streams;
    result.num_device_alloc = stats.num_device_alloc;
    result.num_device_free = stats.num_device_free;
    result.max_split_size = static_cast<std::int64_t>(allocator.config().max_split_size);
    return result;
  }

  void resetAccumulatedStats(c10::DeviceIndex device) override {
    allocator_of(device).reset_accumulated_stats();
  }

  void resetPeakStats(c10::DeviceIndex device) override { allocator_of(device).reset_peak_stats(); }

  std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex device) override {
    const driver::CachingAllocator& allocator = allocator_of(device);
    return {allocator.free_bytes(), allocator.options().capacity};
  }
};

REGISTER_ALLOCATOR(kNPU, device_allocator())

} // namespace

c10::Allocator* device_allocator() {
  static auto* const instance = new DeviceAllocator;
  return instance;
}

driver::CachingAllocator& allocator_in_use(int device) {
  Driver& driver = Driver::get();
  return RunningTask::current() == nullptr ? driver.allocator(device)
                                           : driver.scratch_allocator(device);
}

c10::DataPtr allocate(int device, std::size_t nbytes, driver::HostBytes&& bytes) {
  driver::CachingAllocator& allocator = allocator_in_use(device);
  if (nbytes == 0) {
    return {nullptr, npu(device)};
  }
  const bool uninitialised = bytes.data() == nullptr;
  const auto gather = context_source.load(std::memory_order_relaxed);
  BlockRef block;
  try {
    block = allocator.allocate(
        nbytes,
        driver::selection.streams[device],
        std::move(bytes),
        gather != nullptr ? gather() : nullptr);
  } catch (const driver::OutOfMemory& error) {
    run_out_of_memory(device, error);
  }
  if (driver::MemoryPlan* plan = allocator.plan()) {
    tell_plan(*plan, *block);
  }
  if (uninitialised && poisons_new_memory()) {
    poison(block->translate(block->address, nbytes), c10::kFloat);
  }
  return pointer_to(std::move(block));
}

c10::DataPtr pointer_to(BlockRef block) {
  const int device = block->segment->stream.device;
  tell_profiler(*block, +1);
  void* address = reinterpret_cast<void*>(block->address);
  return {address, block.release(), &release_block, npu(device)};
}

void check_host_room(std::size_t nbytes, std::span<const std::byte> target) {
  try {
    if (nbytes >= kSmallestCheckedWrite) {
      driver::check_host_room(nbytes, target);
    }
  } catch (const driver::HostExhausted& error) {
    count_host_exhaustion();
    C10_THROW_ERROR(OutOfMemoryError, error.what());
  }
}

void refuse_allocation(int device, std::size_t nbytes) {
  try {
    Driver::get().allocator(device).refuse(nbytes, driver::selection.streams[device]);
  } catch (const driver::OutOfMemory& error) {
    run_out_of_memory(device, error);
  }
}

BlockRef block_at(Address address) {
  BlockRef block = Driver::get().find_block(address);
  TORCH_CHECK(
      block, "The address ", reinterpret_cast<void*>(address), " is not in a live npu allocation.");
  return block;
}

BlockRef block_of(const c10::DataPtr& pointer) {
  if (auto* block = pointer.cast_context<Block>(&release_block)) {
    return BlockRef::share(block);
  }
  return block_at(reinterpret_cast<Address>(pointer.get()));
}

void set_allocation_context_source(std::shared_ptr<void> (*gather)()) {
  context_source = gather;
}

void set_allocation_origin_source(std::int64_t (*find_origin)()) {
  origin_source = find_origin;
}

void mark_for_plan(const c10::Storage& storage, std::int64_t marks) {
  // Unlike `data_ptr`, this does not throw for a tensor that only wraps others.
  const c10::DataPtr& pointer = storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks();
  if (const auto* block = pointer.cast_context<Block>(&release_block)) {
    if (driver::MemoryPlan* plan = block->segment->allocator->plan()) {
      plan->mark(block->address, marks);
    }
  }
}

} // namespace torchnpu_sim
