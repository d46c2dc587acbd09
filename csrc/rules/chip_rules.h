// The rules that hold for every operator. docs/guide/chip_rules.md lists them all.
#pragma once

#include <ATen/core/TensorBase.h>

#include <atomic>
#include <optional>
#include <string>

#include "driver/driver.h"
#include "driver/finding_kinds.h"
#include "rules/operator_facts.h"

namespace torchnpu_sim {

/// What the rules need to know about the device tensors of one call.
struct Operands {
  facts::DtypeSet dtypes = 0;
  facts::DtypeSet first_dtype = 0; // of the first tensor argument, if that is here and not empty
  std::int64_t max_rank = 0;

  void add(const at::TensorBase& tensor) {
    dtypes |= facts::bit(tensor.scalar_type());
    max_rank = std::max(max_rank, tensor.dim());
  }
};

/// While one lives, the thread's operators stand in for work that a chip does in another way, such
/// as the parts of an operator that has been judged already. No rule applies to them, but their
/// synchronisations are still reported.
class SkipRules {
 public:
  SkipRules();
  SkipRules(const SkipRules&) = delete;
  SkipRules& operator=(const SkipRules&) = delete;
  ~SkipRules();
};

inline const driver::Family& chip_family() {
  return *driver::Driver::get().settings().chip->family;
}

/// False on the ideal chip, and while the rules are suspended. Results are then the CPU's.
bool follows_a_real_chip();
/// The same, and false while the rules are skipped.
bool rules_apply();
/// Records the refusal and throws it, with the chip's name and the way to the ideal chip.
[[noreturn]] void refuse(
    std::string_view op, const std::string& cause, const std::string& accepted);
/// As torch_npu's, these go to stderr and are not Python warnings, which a filter could raise.
void warn_once(std::atomic<bool>& warned, const std::string& message);
/// Counts a finding, and warns the first time that it has this operator and detail.
void report(driver::FindingKind kind, std::string_view op, std::string_view detail);
/// For a call that works here, but that a chip answers wrongly or rejects; `detail` says how.
/// Does nothing unless the device follows a real chip.
void report_divergence(std::string_view op, std::string_view detail);
std::string names_of(facts::DtypeSet dtypes);

inline constexpr std::int64_t kMaxKernelRank = 8;

/// The limits of every kernel, copies on the device included: rank and bfloat16.
void check_kernel_limits(std::string_view op, const Operands& operands);
bool allows_channels_last();
void check_memory_format(std::string_view op, std::optional<c10::MemoryFormat> format);
/// The dtype that a cast gives which names `dtype` but neither a device nor a layout.
c10::ScalarType demoted(c10::ScalarType dtype);

bool jit_compile();
void set_jit_compile(bool enabled);

/// torch_npu's switch for following PyTorch in some operators. TORCH_NPU_USE_COMPATIBLE_IMPL=1 sets
/// it.
bool compatible_impl();
void set_compatible_impl(bool enabled);

} // namespace torchnpu_sim
