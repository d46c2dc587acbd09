#include <acl/acl.h>
#include <ascendc/numbers.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "ascendc/host.h"
#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim::ascendc {
namespace {

using detail::require;
using driver::Driver;

constexpr std::size_t kMostPoisoned = std::size_t{64} << 20;

thread_local std::string recent_error;
constinit std::atomic<bool> is_initialised = false;

/// Runs the body of a C function, and turns what it throws into an error's number.
template <class Body>
aclError guarded(const char* function, const Body& body) {
  try {
    body();
    return ACL_SUCCESS;
  } catch (const std::exception& error) {
    recent_error = concat(function, ": ", error.what());
    const bool is_memory = dynamic_cast<const driver::OutOfMemory*>(&error) != nullptr ||
                           dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    return is_memory ? ACL_ERROR_BAD_ALLOC : ACL_ERROR_INVALID_PARAM;
  }
}

template <class T>
T& result_at(T* pointer) {
  require(pointer != nullptr, "the pointer for the result is null");
  return *pointer;
}

struct Malloc {
  driver::BlockRef block;
  std::size_t number;      // of the call, from 1
  std::size_t reached = 0; // how many of its bytes lead up to the last that a kernel used
};

/// The blocks that aclrtMalloc has handed out.
struct Mallocs {
  std::mutex mutex;
  std::map<driver::Address, Malloc> blocks;
  std::size_t calls = 0;

  static Mallocs& get() {
    static auto* const instance = new Mallocs;
    return *instance;
  }
};

/// Waste harms no value, so only the sanitizer reports it.
void warn_of_waste(const Malloc& malloc, const char* mistake, const std::string& facts = "") {
  if (Driver::race_detector() == nullptr) {
    return;
  }
  driver::record_finding(driver::FindingKind::KernelWarning, "aclrtMalloc", mistake);
  if (Driver::get().settings().warn) {
    std::cerr << concat("torchnpu_sim warning: aclrtMalloc: ", mistake, " (call ", malloc.number)
              << concat(", of ", malloc.block->requested, " bytes", facts, ").\n");
  }
}

/// One side of a copy, which keeps its block alive.
struct Side {
  Side(const void* pointer, std::size_t nbytes, bool is_on_device, const char* role)
      : data(const_cast<void*>(pointer)) {
    const auto address = reinterpret_cast<driver::Address>(pointer);
    require(pointer != nullptr, "the ", role, " is null");
    require(
        driver::is_device_address(address) == is_on_device,
        "the ",
        role,
        is_on_device ? " must be device memory" : " must be host memory");
    if (is_on_device) {
      block = Driver::get().find_block(address);
      require(static_cast<bool>(block), "the ", role, " is in no live allocation");
      data = block->translate(address, nbytes).data();
    }
  }

  void* data;
  driver::BlockRef block;
};

void copy(void* to, std::size_t room, const void* from, std::size_t nbytes, aclrtMemcpyKind kind) {
  require(nbytes <= room, nbytes, " bytes do not fit in a destination of ", room);
  if (nbytes > 0) {
    const bool within_device = kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    const Side target(
        to, nbytes, within_device || kind == ACL_MEMCPY_HOST_TO_DEVICE, "destination");
    const Side source(from, nbytes, within_device || kind == ACL_MEMCPY_DEVICE_TO_HOST, "source");
    std::memmove(target.data, source.data, nbytes);
  }
}

void fill(void* to, std::size_t room, int value, std::size_t nbytes) {
  require(nbytes <= room, nbytes, " bytes do not fit in a destination of ", room);
  const bool is_on_device = driver::is_device_address(reinterpret_cast<driver::Address>(to));
  std::memset(Side(to, nbytes, is_on_device, "destination").data, value, nbytes);
}

/// Zero, as a card's fresh memory is in practice. Under the sanitizer it is NaN.
driver::BlockRef allocate(int device, std::size_t nbytes) {
  driver::CachingAllocator& allocator = Driver::get().allocator(device);
  if (!allocator.fits(nbytes, driver::kDefaultStream)) {
    allocator.refuse(nbytes, driver::kDefaultStream);
  }
  driver::HostBytes bytes(std::calloc(nbytes, 1), &std::free);
  if (bytes.data() == nullptr) {
    throw std::bad_alloc();
  }
  if (Driver::race_detector() != nullptr) {
    std::memset(bytes.data(), 0xFF, std::min(nbytes, kMostPoisoned));
  }
  return allocator.allocate(nbytes, driver::kDefaultStream, std::move(bytes));
}

void select_device(int device) {
  Driver::get().check_device(device);
  driver::selection.device = device;
}

} // namespace

void note_malloc_uses(const Outcome& outcome) {
  Mallocs& mallocs = Mallocs::get();
  const std::scoped_lock lock(mallocs.mutex);
  for (const Outcome::Use& use : outcome.uses) {
    if (const auto found = mallocs.blocks.find(use.block->address); found != mallocs.blocks.end()) {
      auto& [address, malloc] = *found;
      malloc.reached = std::max<std::size_t>(malloc.reached, use.region.end() - address);
    }
  }
}

} // namespace torchnpu_sim::ascendc

using namespace torchnpu_sim;
using namespace torchnpu_sim::ascendc;

aclError aclInit(const char* /*configPath*/) {
  const aclError error = guarded(__func__, [] { Driver::get(); });
  return error == ACL_SUCCESS && is_initialised.exchange(true) ? ACL_ERROR_REPEAT_INITIALIZE
                                                               : error;
}

aclError aclFinalize() {
  is_initialised = false;
  return guarded(__func__, [] {
    std::unique_lock lock(Mallocs::get().mutex);
    const auto leaked = Mallocs::get().blocks;
    lock.unlock();
    for (const auto& [address, malloc] : leaked) {
      warn_of_waste(malloc, "a block is not freed before aclFinalize");
    }
  });
}

const char* aclGetRecentErrMsg() {
  thread_local std::string given;
  given = std::exchange(recent_error, {});
  return given.empty() ? nullptr : given.c_str();
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guarded(__func__, [&] { result_at(count) = Driver::current_settings().device_count; });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return guarded(__func__, [&] { select_device(deviceId); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return guarded(__func__, [&] { result_at(deviceId) = driver::selection.device; });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return guarded(__func__, [&] {
    Driver::get().check_device(deviceId);
    host_waits_for_device(deviceId);
  });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return guarded(__func__, [&] {
    select_device(deviceId);
    result_at(context) = &Driver::get().allocator(deviceId); // one for each device
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return guarded(__func__, [&] { require(context != nullptr, "the context is null"); });
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value) {
  return guarded(__func__, [&] {
    Driver::get().check_device(static_cast<int>(deviceId));
    const driver::Chip& chip = *Driver::get().settings().chip;
    const std::array<std::size_t, 3> facts{
        static_cast<std::size_t>(chip.cube_cores),
        static_cast<std::size_t>(chip.vector_cores),
        chip.l2_bytes};
    result_at(value) = static_cast<int64_t>(facts.at(deviceInfo));
  });
}

const char* aclrtGetSocName() {
  const char* name = nullptr; // the table's names are literals, so they end in a zero
  guarded(__func__, [&] { name = Driver::current_settings().chip->name.data(); });
  return name;
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return guarded(__func__, [&] {
    const auto [device, id] = Driver::get().pooled_stream(driver::selection.device, false);
    result_at(stream) = reinterpret_cast<aclrtStream>(std::uintptr_t(device) << 16U | unsigned(id));
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return guarded(__func__, [&] { host_waits_for(stream_of(stream)); });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guarded(__func__, [&] { host_waits_for(stream_of(stream)); });
}

aclError aclrtSynchronizeDevice() {
  return guarded(__func__, [] { host_waits_for_device(driver::selection.device); });
}

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return guarded(__func__, [&] {
    void*& result = result_at(devPtr);
    require(size > 0, "the size is 0");
    const int device = driver::selection.device;
    host_waits_for_device(device); // so that no earlier work still uses a cached block
    const driver::BlockRef block = allocate(device, size);
    const std::scoped_lock lock(Mallocs::get().mutex);
    Mallocs::get().blocks.emplace(block->address, Malloc{block, ++Mallocs::get().calls});
    result = reinterpret_cast<void*>(block->address);
  });
}

aclError aclrtFree(void* devPtr) {
  return guarded(__func__, [&] {
    host_waits_for_device(driver::selection.device);
    std::unique_lock lock(Mallocs::get().mutex);
    const auto freed = Mallocs::get().blocks.extract(reinterpret_cast<driver::Address>(devPtr));
    lock.unlock();
    require(!freed.empty(), devPtr, " is not from aclrtMalloc, or has been freed");
    const Malloc& malloc = freed.mapped();
    if (malloc.reached > 0 && malloc.reached < malloc.block->requested / 2) {
      const std::string facts = concat("; they stopped at ", malloc.reached);
      warn_of_waste(malloc, "kernels used less than half of a block", facts);
    }
  });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return guarded(__func__, [&] {
    require(size > 0, "the size is 0");
    if (posix_memalign(&result_at(hostPtr), 64, size) != 0) {
      throw std::bad_alloc();
    }
  });
}

aclError aclrtFreeHost(void* hostPtr) {
  return guarded(__func__, [&] { std::free(Side(hostPtr, 0, false, "pointer").data); });
}

aclError aclrtMemcpy(
    void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  return guarded(__func__, [&] {
    check_host_may_move_bytes("aclrtMemcpy");
    copy(dst, destMax, src, count, kind);
  });
}

aclError aclrtMemcpyAsync(
    void* dst,
    size_t destMax,
    const void* src,
    size_t count,
    aclrtMemcpyKind kind,
    aclrtStream stream) {
  return guarded(__func__, [&] {
    move_bytes("aclrtMemcpyAsync", stream_of(stream), {dst, src}, [=] {
      copy(dst, destMax, src, count, kind);
    });
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return guarded(__func__, [&] {
    check_host_may_move_bytes("aclrtMemset");
    fill(devPtr, maxCount, value, count);
  });
}

aclError aclrtMemsetAsync(
    void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return guarded(__func__, [&] {
    move_bytes("aclrtMemsetAsync", stream_of(stream), {devPtr}, [=] {
      fill(devPtr, maxCount, value, count);
    });
  });
}

float aclFloat16ToFloat(aclFloat16 value) {
  return formats::Half::widen(value);
}

aclFloat16 aclFloatToFloat16(float value) {
  return formats::Half::narrow(value);
}
