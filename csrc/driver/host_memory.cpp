#include "driver/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>

#include "driver/host_bytes.h"
#include "driver/units.h"

namespace torchnpu_sim::driver {
namespace {

constexpr std::size_t kUnlimited = std::size_t{1} << 62;
constexpr std::size_t kMargin = 64 * kMiB; // for Python, and for writes too small to be checked
constexpr std::size_t kMostUnchecked = 1024 * kMiB;

/// The sum of the numbers that follow two keys in a file of "key number" lines.
std::size_t sum_in(const std::string& path, std::string_view one, std::string_view other) {
  std::size_t sum = 0;
  std::ifstream file(path);
  std::string key;
  for (std::size_t value = 0; file >> key >> value;) {
    sum += key == one || key == other ? value : 0;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return sum;
}

/// The names in one version of the control groups' interface.
struct GroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

constexpr GroupFiles kVersion1{
    "/sys/fs/cgroup/memory",
    "/memory.limit_in_bytes",
    "/memory.usage_in_bytes",
    "total_active_file",
    "total_inactive_file"};
constexpr GroupFiles kVersion2{
    "/sys/fs/cgroup", "/memory.max", "/memory.current", "active_file", "inactive_file"};

/// The least room in a control group and its ancestors. Cached files can be dropped to make room.
std::size_t room_in_group(const GroupFiles& files, const std::string& group) {
  std::size_t least = kUnlimited;
  for (std::string path = group + "/"; path.find('/') != std::string::npos;) {
    path.resize(path.rfind('/'));
    const std::string folder = files.mount + path;
    std::size_t limit = 0;
    std::size_t usage = 0;
    if (std::ifstream(folder + files.limit) >> limit && limit < kUnlimited) { // else it is "max"
      std::ifstream(folder + files.usage) >> usage;
      limit += sum_in(folder + "/memory.stat", files.active_cache, files.inactive_cache);
      least = std::min(least, limit - std::min(limit, usage));
    }
  }
  return least;
}

/// The bytes of `target` that are in pages which the host does not hold.
std::size_t untouched_bytes(std::span<const std::byte> target) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::array<unsigned char, 4096> held{};
  const auto start = reinterpret_cast<std::uintptr_t>(target.data());
  const std::uintptr_t end = start + target.size();
  std::size_t pages = 0;
  for (std::uintptr_t at = start / page * page; at < end; at += held.size() * page) {
    const std::size_t count = std::min(held.size(), (end - at + page - 1) / page);
    if (mincore(reinterpret_cast<void*>(at), count * page, held.data()) == 0) {
      pages +=
          std::count_if(held.begin(), held.begin() + count, [](unsigned x) { return x % 2 == 0; });
    }
  }
  return pages * page;
}

std::atomic<std::int64_t> unchecked_room = 0; // what may be written before the next look

} // namespace

std::size_t available_host_bytes() {
  const std::size_t swap = 1024 * sum_in("/proc/meminfo", "SwapFree:", "");
  std::size_t available = 1024 * sum_in("/proc/meminfo", "MemAvailable:", "");
  available = available > 0 ? available : kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.rfind(':') + 1);
    if (line.starts_with("0::")) {
      available = std::min(available, room_in_group(kVersion2, group));
    } else if (line.find(":memory:") != std::string::npos) {
      available = std::min(available, room_in_group(kVersion1, group));
    }
  }
  return available + swap;
}

void check_host_room(std::size_t nbytes, std::span<const std::byte> target) {
  const auto wanted = static_cast<std::int64_t>(nbytes);
  if (nbytes < kMostUnchecked && unchecked_room.fetch_sub(wanted) >= wanted) {
    return;
  }
  const auto look = [] { return std::max(available_host_bytes(), kMargin) - kMargin; };
  std::size_t room = look();
  if (nbytes > room && !target.empty()) {
    nbytes = std::min(nbytes, untouched_bytes(target));
  }
  if (nbytes > room) {
    HostBytes::release_spares();
    room = look();
  }
  if (nbytes > room) {
    throw HostExhausted(
        "The host is out of memory, though the simulated npu is not: a write needs " +
        std::to_string((nbytes - 1) / kMiB + 1) + " MiB of host memory, and " +
        std::to_string(room / kMiB) +
        " MiB are left. Every byte that is written to a simulated device must fit its host.");
  }
  // Other processes, such as ranks, may be drawing on the same room.
  unchecked_room = static_cast<std::int64_t>(std::min((room - nbytes) / 16, kMostUnchecked));
}

} // namespace torchnpu_sim::driver
