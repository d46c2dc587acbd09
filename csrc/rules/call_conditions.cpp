#include "rules/call_conditions.h"

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

namespace torchnpu_sim::conditions {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

std::atomic<CallerTest> caller_test = nullptr;

bool is_tensor(Value value) {
  return value.isTensor() && value.toTensor().defined();
}

/// A nested tensor has none, and those of a traced one may be symbolic.
bool has_plain_sizes(Value value) {
  return is_tensor(value) && !value.toTensor().is_nested() &&
         !value.toTensor().unsafeGetTensorImpl()->has_symbolic_sizes_strides();
}

/// An element of a list of sizes or of a tensor's sizes. A negative index counts from the end.
double size_at(Value sizes, std::int64_t index) {
  const auto pick = [index](const auto& list) {
    const std::int64_t position = index < 0 ? index + std::ssize(list) : index;
    return 0 <= position && position < std::ssize(list) ? as_number(list[position]) : kUnknown;
  };
  if (sizes.isList()) {
    return pick(sizes.toListRef());
  }
  return has_plain_sizes(sizes) ? pick(sizes.toTensor().sizes()) : kUnknown;
}

double shrink(Value from, Value to, std::int64_t dim, Value scale) {
  return as_number(scale) > 0 ? 1 / as_number(scale) : size_at(from, dim) / size_at(to, dim);
}

} // namespace

bool as_flag(Value value) {
  return value.isBool() && value.toBool();
}

double as_number(Value value) {
  if (value.isInt()) {
    return static_cast<double>(value.toInt());
  }
  return value.isDouble() ? value.toDouble() : kUnknown;
}

std::string_view as_text(Value value) {
  return value.isString() ? value.toStringView() : std::string_view();
}

bool given(Value value) {
  return value.isTensor() ? is_tensor(value) : !value.isNone();
}

bool is_whole_number(Value value) {
  const double number = as_number(value);
  return value.isBool() || (std::isfinite(number) && number == std::trunc(number));
}

double largest(Value list) {
  double result = kUnknown;
  for (Value item : list.toListRef()) {
    result = std::fmax(result, as_number(item));
  }
  return result;
}

bool on_npu(Value tensor) {
  return is_tensor(tensor) && tensor.toTensor().is_privateuseone();
}

c10::ScalarType dtype(Value tensor) {
  return is_tensor(tensor) ? tensor.toTensor().scalar_type() : c10::ScalarType::Undefined;
}

facts::DtypeSet dtypes_on_npu(Value tensors) {
  if (!tensors.isList()) {
    return on_npu(tensors) ? facts::bit(dtype(tensors)) : 0;
  }
  facts::DtypeSet dtypes = 0;
  for (Value item : tensors.toListRef()) {
    dtypes |= on_npu(item) ? facts::bit(dtype(item)) : 0;
  }
  return dtypes;
}

double rank(Value tensor) {
  return is_tensor(tensor) ? static_cast<double>(tensor.toTensor().dim()) : kUnknown;
}

double size(Value tensor, Value dim) {
  return dim.isInt() ? size_at(tensor, dim.toInt()) : kUnknown;
}

double last_size(Value tensor) {
  return size_at(tensor, -1);
}

double numel(Value tensor) {
  return has_plain_sizes(tensor) ? static_cast<double>(tensor.toTensor().numel()) : kUnknown;
}

c10::ScalarType sum_dtype(Value tensor, Value requested) {
  if (given(requested)) {
    return requested.toScalarType();
  }
  return c10::isIntegralType(dtype(tensor), /*includeBool=*/true) ? at::kLong : dtype(tensor);
}

bool has_mask(Value indices) {
  return (dtypes_on_npu(indices) & (facts::bit(at::kBool) | facts::bit(at::kByte))) != 0;
}

bool is_uniform(Value tensors) {
  const c10::ArrayRef<c10::IValue> list = tensors.toListRef();
  return std::ranges::all_of(list, [&](Value item) {
    return has_plain_sizes(item) && dtype(item) == dtype(list.front()) &&
           item.toTensor().is_non_overlapping_and_dense();
  });
}

bool searches_by_sorting(Value elements, Value test_elements) {
  return numel(elements) > 0 &&
         numel(test_elements) >= std::trunc(10 * std::pow(numel(elements), 0.145));
}

double largest_shrink(Value from, Value to, Value scales_h, Value scales_w) {
  return std::fmax(shrink(from, to, -2, scales_h), shrink(from, to, -1, scales_w));
}

double smallest_shrink(Value from, Value to, Value scales_h, Value scales_w) {
  return std::fmin(shrink(from, to, -2, scales_h), shrink(from, to, -1, scales_w));
}

bool is_ragged(Value counts) {
  if (!has_plain_sizes(counts) || dtype(counts) != at::kLong || rank(counts) != 1) {
    return false;
  }
  const at::Tensor& tensor = counts.toTensor();
  const bool is_readable = tensor.is_cpu() && !tensor.key_set().has(c10::DispatchKey::Python) &&
                           tensor.has_storage() && tensor.storage().data() != nullptr;
  if (!is_readable || tensor.numel() == 0) {
    return false;
  }
  const auto values = tensor.accessor<const std::int64_t, 1>();
  return values[0] != values[tensor.numel() - 1]; // they are sorted
}

bool is_projected(Value states) {
  const c10::ArrayRef<c10::IValue> list = states.toListRef();
  return list.size() == 2 && last_size(list[0]) < last_size(list[1]);
}

bool called_by(std::string_view function) {
  const CallerTest test = caller_test;
  return test != nullptr && test(function);
}

void set_caller_test(CallerTest test) {
  caller_test = test;
}

} // namespace torchnpu_sim::conditions
