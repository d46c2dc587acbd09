// The chip's rules for one operator, looked up once in the tables.
#pragma once

#include <atomic>
#include <string>

#include "driver/chip.h"
#include "rules/call_rules.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {

/// The dispatcher has a key, and so a kernel, for each kind of tensor.
enum class TensorKind : std::uint8_t { Dense, Sparse, Nested };

class OperatorRules {
 public:
  /// What a chip does with the operator.
  enum class Treatment : std::uint8_t {
    Kernel,
    Delegate,       // PyTorch forwards it to other operators
    Fallback,       // it runs on the CPU
    Unsupported,    // it raises an error
    NoNestedKernel, // likewise
    Exempt,         // a chip has no kernel for it, but the simulator needs it or adds one
    Unlisted,
  };

  /// `handwritten` says that the simulator has a kernel of its own for the operator.
  OperatorRules(const c10::FunctionSchema& schema, TensorKind kind, bool handwritten);

  /// Throws if the chip would refuse the call, and reports what else it would do with it.
  /// Returns true if the host would wait for the stream, as it does for a fallback.
  bool check(const Operands& operands, c10::ArrayRef<c10::IValue> arguments) const;
  /// The same for a composite whose parts are judged. Only its call rules apply.
  bool check_arguments(const Operands& operands, c10::ArrayRef<c10::IValue> arguments) const;

  Treatment treatment() const { return treatment_; }
  bool runs_on(const driver::Family& family) const;
  /// Null if no row limits the dtypes.
  const facts::DtypeRow* dtype_row() const { return dtypes_; }

 private:
  void check_limits(const Operands& operands) const;
  bool apply(const CallRules::Matches& matches) const;
  bool report_fallback(std::string_view reason) const;

  std::string name_;
  Treatment treatment_;
  const char* fallback_reason_;
  const facts::DtypeRow* dtypes_ = nullptr;
  const facts::SupportRow* support_;
  CallRules call_rules_;
  mutable std::atomic<bool> warned_ = false;
};

/// Refuses a feature that yaml/operator_support.yaml does not list for the chip's family.
void check_supported(std::string_view name);

} // namespace torchnpu_sim
