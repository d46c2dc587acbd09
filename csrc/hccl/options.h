#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <variant>

#include <torch/csrc/distributed/c10d/Backend.hpp>

namespace torchnpu_sim::hccl {

/// torch_npu's `ProcessGroupHCCL.Options`. The timeout and `group_id` have an effect; the rest
/// tunes a chip's communication, and is only kept.
struct GroupOptions : c10d::Backend::Options {
  using Value = std::variant<std::uint32_t, std::uint64_t, std::int32_t, std::string>;

  GroupOptions() : Options("hccl") {}

  std::unordered_map<std::string, Value> hccl_config;
  std::chrono::milliseconds op_timeout = std::chrono::seconds(10);
  bool is_high_priority_stream = false;
  std::string group_id;
};

} // namespace torchnpu_sim::hccl
