#include "hccl/planning.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "device/allocator.h"
#include "driver/driver.h"
#include "plan/contents.h"
#include "plan/guesses.h"

namespace torchnpu_sim::hccl {
namespace {

using plan::Content;

std::mutex volumes_mutex;
std::map<std::string, std::int64_t> volumes;
std::atomic<int> mib_for_collectives = 0;
std::atomic<int> mib_for_a_peer = 0;

/// Also tells the plan that these blocks serve communication.
std::int64_t count_bytes(const std::vector<at::Tensor>& tensors) {
  std::int64_t bytes = 0;
  for (const at::Tensor& tensor : tensors) {
    bytes += static_cast<std::int64_t>(tensor.nbytes());
    mark_for_plan(tensor.storage(), driver::MemoryPlan::kCommunicated);
  }
  return bytes;
}

std::int64_t mib_of(const char* variable, int otherwise) {
  const char* value = std::getenv(variable);
  const std::int64_t mib = value != nullptr ? std::strtol(value, nullptr, 10) : 0;
  return mib > 0 && mib <= std::numeric_limits<int>::max() ? mib : otherwise;
}

std::int64_t mib_of_group(const GroupOptions& options) {
  const auto entry = options.hccl_config.find("hccl_buffer_size");
  const auto* mib =
      entry != options.hccl_config.end() ? std::get_if<std::uint32_t>(&entry->second) : nullptr;
  return mib != nullptr ? *mib : mib_of("HCCL_BUFFSIZE", mib_for_collectives);
}

} // namespace

bool plan_call(
    const char* name, const std::vector<at::Tensor>& read, const std::vector<at::Tensor>& written) {
  if (const std::int64_t bytes = std::max(count_bytes(read), count_bytes(written)); bytes > 0) {
    const std::scoped_lock lock(volumes_mutex);
    volumes[name] += bytes;
  }
  const auto is_large = [](const at::Tensor& tensor) { return plan::is_large(tensor); };
  // Only the sizes decide, since real ranks must agree.
  if (std::ranges::any_of(read, is_large) || std::ranges::any_of(written, is_large)) {
    for (const at::Tensor& output : written) {
      if (std::ranges::none_of(read, [&](const auto& input) { return input.is_same(output); })) {
        plan::make_up(output);
      }
    }
    return false;
  }
  Content worst = Content::Known;
  for (const at::Tensor& input : read) {
    if (plan::content_of(input) == Content::Hollow) {
      plan::make_up(input);
    }
    worst = std::max(worst, plan::content_of(input));
  }
  for (const at::Tensor& output : written) {
    // What another rank computes is not known here, but its floats are seldom free of guesses.
    const bool is_foreign = read.empty() && output.is_floating_point();
    if (is_foreign && plan::content_of(output) == Content::Hollow) {
      plan::make_up(output); // a mirror leaves it as it is
    }
    plan::set_content(output, is_foreign && plan::has_made_up_values() ? Content::Guessed : worst);
  }
  return true;
}

std::map<std::string, std::int64_t> planned_volumes() {
  const std::scoped_lock lock(volumes_mutex);
  return volumes;
}

void Buffers::set_defaults(int for_collectives, int for_a_peer) {
  mib_for_collectives = for_collectives;
  mib_for_a_peer = for_a_peer;
}

void Buffers::use(const GroupOptions& options, int device, int peer) {
  driver::CachingAllocator& allocator = driver::Driver::get().allocator(device);
  if (allocator.plan() == nullptr) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (const auto [entry, is_new] = bytes_.try_emplace({device, peer}); is_new) {
    const std::int64_t mib =
        peer == kAllRanks ? mib_of_group(options) : mib_of("P2P_HCCL_BUFFSIZE", mib_for_a_peer);
    entry->second = 2 * mib * static_cast<std::int64_t>(driver::kMiB); // to send and to receive
    allocator.set_aside(entry->second);
  }
}

void Buffers::release() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [place, bytes] : std::exchange(bytes_, {})) {
    if (driver::Driver::started()) { // which it is not in a forked child
      driver::Driver::get().allocator(place.first).set_aside(-bytes);
    }
  }
}

} // namespace torchnpu_sim::hccl
