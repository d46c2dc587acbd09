// The c10 face of the caching allocator.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Storage.h>

#include <memory>

#include "driver/block.h"

namespace torchnpu_sim {

c10::Allocator* device_allocator();

/// The device's allocator or, while the thread runs a deferred task, that of scratch memory.
driver::CachingAllocator& allocator_in_use(int device);

/// Device memory on the current stream of `device`, which takes over `bytes` if they are given.
/// Throws c10::OutOfMemoryError.
c10::DataPtr allocate(int device, std::size_t nbytes, driver::HostBytes&& bytes = {});

/// A further owner's pointer to the start of a block.
c10::DataPtr pointer_to(driver::BlockRef block);

inline constexpr std::size_t kSmallestCheckedWrite = std::size_t{64} << 10;

/// Throws c10::OutOfMemoryError if the host cannot take a write of `nbytes`: to new memory, or
/// within `target`. Small writes are not checked.
void check_host_room(std::size_t nbytes, std::span<const std::byte> target = {});

/// Throws c10::OutOfMemoryError, as `allocate` would for a request that does not fit.
[[noreturn]] void refuse_allocation(int device, std::size_t nbytes);

/// The live block at a device address. Throws if there is none.
driver::BlockRef block_at(driver::Address address);

/// The block that a non-null pointer points into. Pickle, storage slices and DLPack rebuild
/// pointers from the bare address, so the pointer's context is only a shortcut.
driver::BlockRef block_of(const c10::DataPtr& pointer);

/// While set, `gather` is asked at each allocation for the stack that snapshots will show.
void set_allocation_context_source(std::shared_ptr<void> (*gather)());

/// In a plan, `find_origin` is asked at each allocation for its `MemoryPlan::Life::origin`.
void set_allocation_origin_source(std::int64_t (*find_origin)());
/// Adds to the `MemoryPlan::Life::marks` of the storage's block, if it has one and there is a plan.
void mark_for_plan(const c10::Storage& storage, std::int64_t marks);

} // namespace torchnpu_sim
