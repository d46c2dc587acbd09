// The tables that the build generates from yaml/. Each is sorted by name.
#pragma once

#include <ATen/core/operator_name.h>
#include <c10/core/ScalarType.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace torchnpu_sim::facts {

using DtypeSet = std::uint64_t;

constexpr DtypeSet bit(c10::ScalarType dtype) {
  return DtypeSet{1} << static_cast<unsigned char>(dtype);
}

inline constexpr DtypeSet kAnyDtype = ~DtypeSet{0};
inline constexpr std::size_t kMostFamilies = 8;

/// See yaml/aten_support.yaml. Composite and Exempt come from yaml/operator_support.yaml.
enum class Status : std::uint8_t { Kernel, Delegate, Fallback, Unsupported, Composite, Exempt };

struct Overload {
  std::string_view name; // "add.Tensor"
  Status status;
};

struct DtypeRow {
  std::string_view name; // "add"
  std::string_view aclnn;
  std::array<DtypeSet, kMostFamilies> accepted; // by Family::index
};

struct SupportRow {
  std::string_view name;  // "npu::assemble"
  std::uint32_t families; // bit Family::index
};

enum class AutocastPolicy : std::uint8_t {
  LowerPrecisionFp,
  Fp32,
  Fp32SetOptDtype,
  Fp32AppendDtype,
  Promote,
  Banned
};

struct AutocastRow {
  std::string_view name; // "pow.Scalar"
  AutocastPolicy policy;
};

/// See yaml/operator_traits.yaml.
enum class Trait : std::uint8_t {
  MetadataOnly,
  MetadataOnlyIfNested,
  ReadsMemory,
  MayBeOnCpu,
  MustBeOnCpu,
  ChecksDevices,
  WrittenInTraining,
  WritesInPart,
  HasOwnBackward,
  KeepsStrides,
  ContiguousResults,
  AlwaysContiguous,
  Transfer,
  WaitsForMaskIndex,
  WaitsWithout,
  WideProduct,
  WideConvolution,
  WideAttention,
  WideUndivided,
  MayBeFloat32,
  TakesInt32,
  Int32Indices,
  Int32IndicesIfCompatible,
  KeepsIndexDtype,
  BroadcastsBatch,
  MixesFloats,
  PromotesFloats,
  TakesHalfToFloat,
  GivesInputDtype,
  Float32Statistics,
  RoundsOnce,
  RoundsOnceWithAlpha,
  TakesIntegers,
  SubtractsBools,
  SignsComplex,
  ComparesComplex,
  ShiftsComplex,
  DrawsRealParts,
  TakesZeroNorm,
  ReturnsRunningStatistics,
  DropsKeepdim,
  IgnoresMemoryFormat,
  MovesValues,
  BaseFormatsOnly,
  NeverChecksFormats,
  TakesNzWeight,
  TakesFloat32NzWeight,
  GradientKeepsFormat,
};

class TraitSet {
 public:
  void add(Trait trait) { bits_.set(static_cast<std::size_t>(trait)); }
  bool has(Trait trait) const { return bits_[static_cast<std::size_t>(trait)]; }

 private:
  std::bitset<64> bits_;
};

struct TraitRow {
  std::string_view name;     // "mode", or "npu::npu_swiglu"
  std::string_view overload; // "values", "default", or empty for all
  Trait trait;
  std::string_view argument; // empty for a trait of the operator itself
};

std::span<const Overload> overloads();
std::span<const DtypeRow> dtype_rows();
std::span<const SupportRow> support_rows();
std::span<const AutocastRow> autocast_rows();
std::span<const TraitRow> trait_rows();

template <class Row>
const Row* find(std::span<const Row> table, std::string_view name) {
  const auto row =
      std::lower_bound(table.begin(), table.end(), name, [](const Row& a, std::string_view b) {
        return a.name < b;
      });
  return row != table.end() && row->name == name ? &*row : nullptr;
}

/// The name by which the tables know an ATen operator: "add". Unset for any other operator.
std::optional<std::string_view> aten_name(const c10::OperatorName& op);
/// The same with its overload, "add.Tensor". No table has the name of any other operator.
std::string table_name(const c10::OperatorName& op);
/// How torch_npu implements an overload, if the table lists it.
std::optional<Status> status_of(const c10::OperatorName& op);
/// The row of an operator, which also holds for its in-place form. May be null.
const DtypeRow* dtype_row_of(const c10::OperatorName& op);
/// Whether the operator has `trait`: for `argument` if that is given, else for itself or any.
bool has(const c10::OperatorName& op, Trait trait, std::string_view argument = {});
/// All for which `has` is true.
TraitSet traits_of(const c10::OperatorName& op);

} // namespace torchnpu_sim::facts
