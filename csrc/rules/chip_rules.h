// What the chip would refuse, demote or hand to the CPU. docs/guide/chip_rules.md lists the rules.
#pragma once

#include <ATen/core/TensorBase.h>
#include <ATen/core/operator_name.h>

#include <atomic>
#include <optional>
#include <string>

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

/// The table rows of one operator, looked up once.
class OperatorRules {
 public:
  /// Who computes the operator in the simulator, and for which kind of tensor.
  enum class Route : std::uint8_t { OwnKernel, Dense, Sparse, Nested };

  OperatorRules(const c10::OperatorName& name, Route route);

  /// Throws if the chip would refuse the call, and reports it if the chip would use the CPU.
  /// Returns true in that case, where the host would wait for the stream.
  bool check(const Operands& operands) const;

 private:
  void report_fallback() const;

  std::string name_;
  bool is_transfer_; // needs no kernel
  const char* fallback_reason_ = nullptr;
  const facts::DtypeRow* dtypes_ = nullptr;
  const facts::SupportRow* support_ = nullptr;
  mutable std::atomic<bool> warned_ = false;
};

/// While one lives, the thread is inside an operator that has been judged as a whole, so the rows
/// of the operators that it calls do not apply. Their synchronisations are still reported.
class TrustParts {
 public:
  TrustParts();
  TrustParts(const TrustParts&) = delete;
  TrustParts& operator=(const TrustParts&) = delete;
  ~TrustParts();
};

// For rules that live elsewhere.
bool rules_apply();
/// Records the refusal and throws it, with the chip's name and the way to the ideal chip.
[[noreturn]] void refuse(
    std::string_view op, const std::string& cause, const std::string& accepted);
/// As torch_npu's, these go to stderr and are not Python warnings, which a filter could raise.
void warn_once(std::atomic<bool>& warned, const std::string& message);
std::string names_of(facts::DtypeSet dtypes);

/// The table's word on an ATen overload.
std::optional<facts::Status> status_of(const c10::OperatorName& name);

/// The limits of every kernel, copies on the device included: rank and bfloat16.
void check_kernel_limits(std::string_view op, const Operands& operands);
bool allows_channels_last();
void check_memory_format(std::string_view op, std::optional<c10::MemoryFormat> format);
/// Refuses a feature that yaml/operator_support.yaml does not list for the chip's family.
void check_supported(std::string_view name);
/// The dtype that a cast gives which names `dtype` but neither a device nor a layout.
c10::ScalarType demoted(c10::ScalarType dtype);

bool jit_compile();
void set_jit_compile(bool enabled);

} // namespace torchnpu_sim
