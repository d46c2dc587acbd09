#include "rules/chip_rules.h"

#include <c10/util/StringUtil.h>
#include <c10/util/env.h>

#include <bit>
#include <iostream>
#include <mutex>
#include <set>

#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {
namespace {

using driver::FindingKind;

enum class JitCompile : std::uint8_t { ChipDefault, Off, On };
std::atomic<JitCompile> jit_mode = JitCompile::ChipDefault;

thread_local constinit int skip_depth = 0;

const driver::Settings& settings() {
  return driver::Driver::get().settings();
}

void warn(const std::string& message) {
  if (settings().warn) {
    std::cerr << driver::current_call_site().str() + ": torchnpu_sim warning: " + message + "\n";
  }
}

std::atomic<bool>& compatible_flag() {
  static std::atomic<bool> flag = c10::utils::get_env("TORCH_NPU_USE_COMPATIBLE_IMPL") == "1";
  return flag;
}

bool is_new(const std::string& message) {
  static auto* const seen = new std::set<std::string>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return seen->insert(message).second;
}

} // namespace

bool follows_a_real_chip() {
  return chip_family().limited && !driver::SuspendRules::active();
}

bool rules_apply() {
  return follows_a_real_chip() && skip_depth == 0;
}

void refuse(std::string_view op, const std::string& cause, const std::string& accepted) {
  const std::string detail = c10::str(cause, " on ", settings().chip->name, ". ", accepted, ".");
  driver::record_finding(FindingKind::Refusal, op, detail);
  TORCH_CHECK(false, op, ": ", detail, " Set TORCHNPU_SIM_CHIP=ideal to lift the chip's limits.");
}

void warn_once(std::atomic<bool>& warned, const std::string& message) {
  if (!warned.exchange(true)) {
    warn(message);
  }
}

void report(FindingKind kind, std::string_view op, std::string_view detail) {
  driver::record_finding(kind, op, detail);
  const std::string message = c10::str(op, ": ", detail, " (", settings().chip->name, ").");
  if (is_new(message)) {
    warn(message);
  }
}

void report_divergence(std::string_view op, std::string_view detail) {
  if (follows_a_real_chip()) {
    report(FindingKind::Divergence, op, detail);
  }
}

std::string names_of(facts::DtypeSet dtypes) {
  std::string names;
  for (; dtypes != 0; dtypes &= dtypes - 1) {
    const auto dtype = static_cast<c10::ScalarType>(std::countr_zero(dtypes));
    names.append(names.empty() ? "" : ", ").append(c10::getDtypeNames(dtype).first);
  }
  return names;
}

SkipRules::SkipRules() {
  ++skip_depth;
}

SkipRules::~SkipRules() {
  --skip_depth;
}

void check_kernel_limits(std::string_view op, const Operands& operands) {
  if (operands.max_rank > kMaxKernelRank && rules_apply()) {
    refuse(
        op,
        c10::str("a tensor of rank ", operands.max_rank, " is not supported"),
        c10::str("Kernels accept ranks up to ", kMaxKernelRank));
  }
  if ((operands.dtypes & facts::bit(at::kBFloat16)) != 0 && !chip_family().bfloat16 &&
      rules_apply()) {
    refuse(op, "bfloat16 is not supported", "Accepted in its place: float16, float32");
  }
}

bool allows_channels_last() {
  return !rules_apply();
}

void check_memory_format(std::string_view op, std::optional<c10::MemoryFormat> format) {
  if ((format == c10::MemoryFormat::ChannelsLast || format == c10::MemoryFormat::ChannelsLast3d) &&
      !allows_channels_last()) {
    refuse(
        op,
        "the channels_last memory format is not supported",
        "Accepted: contiguous_format, preserve_format");
  }
}

c10::ScalarType demoted(c10::ScalarType dtype) {
  if (dtype != at::kDouble || !rules_apply()) {
    return dtype;
  }
  constexpr const char* kDetail = "a cast to float64 that names no device gives float32";
  driver::record_finding(FindingKind::Demotion, "aten::_to_copy", kDetail);
  static std::atomic<bool> warned = false;
  warn_once(warned, c10::str(kDetail, " on ", settings().chip->name, "."));
  return at::kFloat;
}

bool jit_compile() {
  const JitCompile mode = jit_mode;
  return mode == JitCompile::ChipDefault ? chip_family().jit_compile
                                         : mode == JitCompile::On && !chip_family().aclnn_only;
}

void set_jit_compile(bool enabled) {
  jit_mode = enabled ? JitCompile::On : JitCompile::Off;
}

bool compatible_impl() {
  return compatible_flag();
}

void set_compatible_impl(bool enabled) {
  compatible_flag() = enabled;
}

} // namespace torchnpu_sim
