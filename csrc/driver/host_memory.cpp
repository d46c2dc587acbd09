#include "driver/host_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace torchnpu_sim::driver {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

std::size_t free_on_machine() {
  std::size_t kibibytes = 0;
  std::ifstream meminfo("/proc/meminfo");
  for (std::string line; std::getline(meminfo, line);) {
    if (line.starts_with("MemAvailable:") || line.starts_with("SwapFree:")) {
      kibibytes += std::stoull(line.substr(line.find(':') + 1));
    }
  }
  return kibibytes > 0 ? kibibytes * 1024 : kUnlimited;
}

/// The least limit that `file` states for a control group and its ancestors. "max" states none.
std::size_t least_limit(const char* mount, const std::string& group, const char* file) {
  std::size_t least = kUnlimited;
  for (std::string path = group + "/"; path.find('/') != std::string::npos;) {
    path.resize(path.rfind('/'));
    if (std::size_t limit = 0; std::ifstream(mount + path + file) >> limit) {
      least = std::min(least, limit);
    }
  }
  return least;
}

} // namespace

std::size_t available_host_bytes() {
  std::size_t available = free_on_machine();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.rfind(':') + 1);
    if (line.starts_with("0::")) { // version 2
      available = std::min(available, least_limit("/sys/fs/cgroup", group, "/memory.max"));
    } else if (line.find(":memory:") != std::string::npos) {
      available = std::min(
          available, least_limit("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return available;
}

} // namespace torchnpu_sim::driver
