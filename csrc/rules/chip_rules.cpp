#include "rules/chip_rules.h"

#include <c10/util/StringUtil.h>
#include <torch/csrc/autograd/graph_task.h>

#include <bit>
#include <iostream>

#include "driver/driver.h"
#include "driver/findings.h"

namespace torchnpu_sim {
namespace {

using driver::FindingKind;
using facts::Status;

constexpr std::int64_t kMaxKernelRank = 8;
constexpr const char* kNoNestedKernel =
    "has no NPU kernel for nested tensors, so a chip would raise an error";
constexpr std::string_view kAten = "aten::";

enum class JitCompile : std::uint8_t { ChipDefault, Off, On };
std::atomic<JitCompile> jit_mode = JitCompile::ChipDefault;

thread_local constinit int trust_depth = 0;

const driver::Settings& settings() {
  return driver::Driver::get().settings();
}

const driver::Family& family() {
  return *settings().chip->family;
}

} // namespace

bool rules_apply() {
  return family().limited && trust_depth == 0 && !driver::SuspendRules::active();
}

void refuse(std::string_view op, const std::string& cause, const std::string& accepted) {
  const std::string detail = c10::str(cause, " on ", settings().chip->name, ". ", accepted, ".");
  driver::record_finding(FindingKind::Refusal, op, detail);
  TORCH_CHECK(false, op, ": ", detail, " Set TORCHNPU_SIM_CHIP=ideal to lift the chip's limits.");
}

void warn_once(std::atomic<bool>& warned, const std::string& message) {
  if (!warned.exchange(true) && settings().warn) {
    std::cerr << driver::current_call_site().str() + ": torchnpu_sim warning: " + message + "\n";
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

namespace {

void check_limits(std::string_view op, const Operands& operands) {
  if (operands.max_rank > kMaxKernelRank) {
    refuse(
        op,
        c10::str("a tensor of rank ", operands.max_rank, " is not supported"),
        c10::str("Kernels accept ranks up to ", kMaxKernelRank));
  }
  if ((operands.dtypes & facts::bit(at::kBFloat16)) != 0 && !family().bfloat16) {
    refuse(op, "bfloat16 is not supported", "Accepted in its place: float16, float32");
  }
}

void check_family(std::string_view op, const facts::SupportRow* row) {
  const auto lists = [&](const driver::Family& f) {
    return (row->families >> static_cast<unsigned>(f.index) & 1U) != 0;
  };
  if (row == nullptr || lists(family())) {
    return;
  }
  std::string products;
  for (const driver::Family& other : driver::all_families()) {
    if (lists(other)) {
      products += c10::str(products.empty() ? "" : ", ", other.product, " (", other.name, ")");
    }
  }
  refuse(op, "this operator is not supported", "It runs on: " + products);
}

/// The row of `name`, which also holds for the in-place form.
const facts::DtypeRow* dtype_row_of(std::string_view name) {
  const facts::DtypeRow* row = facts::find(facts::dtype_rows(), name);
  if (row == nullptr && name.ends_with('_')) {
    row = facts::find(facts::dtype_rows(), name.substr(0, name.size() - 1));
  }
  return row;
}

} // namespace

TrustParts::TrustParts() {
  ++trust_depth;
}

TrustParts::~TrustParts() {
  --trust_depth;
}

std::optional<Status> status_of(const c10::OperatorName& name) {
  if (!name.name.starts_with(kAten)) {
    return std::nullopt;
  }
  const std::string overload = c10::toString(name).substr(kAten.size());
  const facts::Overload* row = facts::find(facts::overloads(), overload);
  return row != nullptr ? std::optional(row->status) : std::nullopt;
}

OperatorRules::OperatorRules(const c10::OperatorName& name, Route route)
    : name_(c10::toString(name)),
      is_transfer_(name_ == "aten::_local_scalar_dense"),
      support_(facts::find(facts::support_rows(), name.name)) {
  const std::optional<Status> status = status_of(name);
  if (status == Status::Exempt || (route == Route::OwnKernel && status != Status::Kernel)) {
    return;
  }
  if (route == Route::Nested) {
    fallback_reason_ = kNoNestedKernel;
  } else if (status == Status::Unsupported) {
    fallback_reason_ = "has no NPU kernel for these tensors, so a chip would raise an error";
  } else if (status == Status::Fallback || !name.name.starts_with(kAten)) {
    fallback_reason_ = "has no NPU kernel, so a chip would fall back to the CPU";
  } else if (route != Route::Sparse) {
    dtypes_ = dtype_row_of(std::string_view(name.name).substr(kAten.size()));
  }
}

bool OperatorRules::check(const Operands& operands) const {
  if (!rules_apply() || is_transfer_) {
    return false;
  }
  if (fallback_reason_ != nullptr) {
    // In backward a nested operator only adds up gradients, or follows one that has been reported.
    if (fallback_reason_ == kNoNestedKernel && torch::autograd::get_current_graph_task_id() != -1) {
      return false;
    }
    report_fallback();
    return true;
  }
  check_family(name_, support_);
  check_limits(name_, operands);
  if (dtypes_ != nullptr) {
    const facts::DtypeSet accepted = dtypes_->accepted[family().index];
    if ((operands.first_dtype & ~accepted) != 0 && !jit_compile()) {
      refuse(
          name_,
          c10::str(names_of(operands.first_dtype), " is not supported by ", dtypes_->aclnn),
          "Accepted dtypes: " + names_of(accepted));
    }
  }
  return false;
}

void OperatorRules::report_fallback() const {
  driver::record_finding(FindingKind::Fallback, name_, fallback_reason_);
  const auto message = [&] {
    return c10::str(name_, " ", fallback_reason_, " (", settings().chip->name, ").");
  };
  TORCH_CHECK(
      !settings().strict,
      message(),
      " Strict mode (--strict, TORCH_NPU_FALLBACK_CPU_DISABLE=1) forbids CPU fallbacks; with "
      "TORCHNPU_SIM_CHIP=ideal there are none.");
  if (!warned_) {
    warn_once(warned_, message());
  }
}

void check_kernel_limits(std::string_view op, const Operands& operands) {
  if (rules_apply()) {
    check_limits(op, operands);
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

void check_supported(std::string_view name) {
  if (rules_apply()) {
    check_family(name, facts::find(facts::support_rows(), name));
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
  return mode == JitCompile::ChipDefault ? family().jit_compile : mode == JitCompile::On;
}

void set_jit_compile(bool enabled) {
  jit_mode = enabled ? JitCompile::On : JitCompile::Off;
}

} // namespace torchnpu_sim
