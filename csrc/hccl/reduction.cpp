#include "hccl/reduction.h"

#include <array>
#include <limits>
#include <span>

#include "driver/driver.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim::hccl {
namespace {

using Op = Reduction::Op;
using facts::bit;
using facts::DtypeSet;

constexpr std::array kOpNames{
    "SUM", "AVG", "PRODUCT", "MIN", "MAX", "BAND", "BOR", "BXOR", "PREMUL_SUM"};

constexpr DtypeSet kSigned = bit(at::kChar) | bit(at::kShort) | bit(at::kInt) | bit(at::kLong);
constexpr DtypeSet kIntegers =
    kSigned | bit(at::kByte) | bit(at::kUInt16) | bit(at::kUInt32) | bit(at::kUInt64);
constexpr DtypeSet kReals =
    bit(at::kHalf) | bit(at::kBFloat16) | bit(at::kFloat) | bit(at::kDouble);
constexpr DtypeSet kComplex = bit(at::kComplexFloat) | bit(at::kComplexDouble);

bool is_bitwise(Op op) {
  return op == Op::BAND || op == Op::BOR || op == Op::BXOR;
}

DtypeSet meaningful_dtypes(Op op) {
  switch (op) {
    case Op::SUM:
      return bit(at::kBool) | kIntegers | kReals | kComplex;
    case Op::AVG:
      return kIntegers | kReals | kComplex;
    case Op::PREMUL_SUM:
      return kReals | kComplex;
    default:
      return bit(at::kBool) | kIntegers | (is_bitwise(op) ? 0 : kReals);
  }
}

DtypeSet dtypes_of_chip(Reduction::Bytes bytes) {
  const driver::Family& family = *driver::Driver::get().settings().chip->family;
  return kSigned | bit(at::kHalf) | bit(at::kFloat) | (family.bfloat16 ? bit(at::kBFloat16) : 0) |
         (family.wide_reductions ? bit(at::kDouble) | bit(at::kUInt64) : 0) |
         (bytes == Reduction::Bytes::Cast ? bit(at::kBool) | bit(at::kByte) : 0);
}

/// Gloo knows only int64, whose order matches once the top bit is flipped.
void reduce_uint64(const at::Tensor& values, Op op, Reduction::AllReduce all_reduce) {
  const at::Tensor as_signed = values.view(at::kLong);
  const auto flip_for_order = [&] {
    if (op == Op::MIN || op == Op::MAX) {
      as_signed.bitwise_xor_(std::numeric_limits<std::int64_t>::min());
    }
  };
  flip_for_order();
  all_reduce(as_signed, op);
  flip_for_order();
}

void divide(const at::Tensor& values, int ranks) {
  if (values.scalar_type() == at::kUInt64) { // torch has no kernel for it
    for (auto& value : std::span(values.mutable_data_ptr<std::uint64_t>(), values.numel())) {
      value /= ranks;
    }
  } else if (values.is_floating_point()) {
    values.div_(ranks);
  } else {
    values.copy_(values.to(at::kLong).div(ranks, "trunc"));
  }
}

} // namespace

Reduction::Reduction(
    const char* collective, const c10d::ReduceOp& op, at::ScalarType dtype, Bytes bytes)
    : op_(op.op_), dtype_(dtype) {
  TORCH_CHECK_VALUE(op_ < kOpNames.size(), collective, ": unknown reduce operation");
  TORCH_CHECK_TYPE(
      (meaningful_dtypes(op_) & bit(dtype)) != 0,
      collective,
      ": ReduceOp.",
      kOpNames[op_],
      " is not defined for ",
      names_of(bit(dtype)));
  if (rules_apply() && is_bitwise(op_)) {
    refuse(
        collective,
        c10::str("ReduceOp.", kOpNames[op_], " is not supported"),
        "Accepted: SUM, AVG, PRODUCT, MIN, MAX, PREMUL_SUM");
  }
  if (const DtypeSet accepted = dtypes_of_chip(bytes);
      rules_apply() && (accepted & bit(dtype)) == 0) {
    refuse(
        collective,
        c10::str("reducing ", names_of(bit(dtype)), " is not supported"),
        "Accepted dtypes: " + names_of(accepted));
  }
  if (op_ == Op::PREMUL_SUM) {
    const auto* premul = dynamic_cast<const c10d::PreMulSumSupplement*>(op.supplement_.get());
    TORCH_CHECK_VALUE(premul != nullptr, collective, ": ReduceOp.PREMUL_SUM needs a factor");
    factor_ = premul->tensor_factor.defined() ? premul->tensor_factor.item<double>()
                                              : premul->double_factor;
  }
}

std::string Reduction::describe(std::int64_t count) const {
  return c10::str(kOpNames[op_], " of ", count, " ", names_of(bit(dtype_)));
}

void Reduction::apply(const at::Tensor& values, int ranks, AllReduce all_reduce) const {
  if (values.numel() == 0) {
    return;
  }
  const at::Tensor reals = values.is_complex() ? values.view(c10::toRealValueType(dtype_)) : values;
  if (op_ == Op::PREMUL_SUM) {
    reals.mul_(factor_);
  }
  const Op op = op_ == Op::AVG || op_ == Op::PREMUL_SUM ? Op::SUM : op_;
  if (dtype_ == at::kBool) {
    all_reduce(reals.view(at::kByte), op == Op::SUM ? Op::MAX : op); // a bool must stay 0 or 1
  } else if (dtype_ == at::kUInt64) {
    reduce_uint64(reals, op, all_reduce);
  } else if (dtype_ == at::kShort || dtype_ == at::kUInt16 || dtype_ == at::kUInt32) {
    const at::Tensor wide = reals.to(at::kLong);
    all_reduce(wide, op);
    reals.copy_(wide);
  } else {
    all_reduce(reals, op);
  }
  if (op_ == Op::AVG) {
    divide(reals, ranks);
  }
}

} // namespace torchnpu_sim::hccl
