// CANN's SparseFillEmptyRows and its gradient: see docs/operators/sparse_fill_empty_rows.md.

#include <ATen/Dispatch.h>
#include <torchnpu_sim/launch.h>

#include <algorithm>
#include <array>
#include <vector>

#include "device/allocator.h"
#include "device/counted_errors.h"
#include "driver/driver.h"
#include "driver/host_memory.h"
#include "op_api/sparse_fill/row_filler.h"
#include "op_plugin/OpApiInterface.h"

namespace op_api {
namespace {

namespace driver = torchnpu_sim::driver;

constexpr const char* kForward = "sparse_fill_empty_rows: ";
constexpr const char* kBackward = "_sparse_fill_empty_rows_backward: ";
constexpr std::int64_t kMaxRank = 25; // gert::Shape::kMaxDimNum
constexpr std::array kValueTypes{
    at::kBool,
    at::kChar,
    at::kShort,
    at::kInt,
    at::kLong,
    at::kByte,
    at::kUInt16,
    at::kUInt32,
    at::kUInt64,
    at::kHalf,
    at::kFloat,
    at::kDouble,
    at::kComplexFloat,
    at::kComplexDouble};

std::string name_of(at::ScalarType dtype) {
  return std::string(c10::getDtypeNames(dtype).first);
}

void check_operand(
    const char* op,
    const char* name,
    const at::Tensor& tensor,
    std::int64_t rank,
    at::ScalarType dtype) {
  TORCH_CHECK(
      tensor.dim() == rank, op, name, " must be ", rank, "-D, but has shape ", tensor.sizes());
  TORCH_CHECK(
      tensor.scalar_type() == dtype,
      op,
      name,
      " must be ",
      name_of(dtype),
      ", but is ",
      name_of(tensor.scalar_type()));
}

void check_value_type(at::ScalarType dtype) {
  if (std::ranges::find(kValueTypes, dtype) != kValueTypes.end()) {
    return;
  }
  std::string accepted;
  for (const at::ScalarType other : kValueTypes) {
    accepted.append(accepted.empty() ? "" : ", ").append(name_of(other));
  }
  TORCH_CHECK(
      false,
      kForward,
      "values of ",
      name_of(dtype),
      " are not supported. Accepted dtypes: ",
      accepted);
}

void check_arguments(
    const at::Tensor& indices,
    const at::Tensor& values,
    const at::Tensor& dense_shape,
    const at::Tensor& default_value) {
  check_value_type(values.scalar_type());
  check_operand(kForward, "indices", indices, 2, at::kLong);
  check_operand(kForward, "values", values, 1, values.scalar_type());
  check_operand(kForward, "dense_shape", dense_shape, 1, at::kLong);
  check_operand(kForward, "default_value", default_value, 0, values.scalar_type());
  const std::int64_t rank = dense_shape.numel();
  TORCH_CHECK(
      rank >= 1 && rank <= kMaxRank,
      kForward,
      "dense_shape must have 1 to ",
      kMaxRank,
      " elements, but has ",
      rank);
  TORCH_CHECK(
      indices.size(1) == rank,
      kForward,
      "indices has ",
      indices.size(1),
      " columns, but dense_shape has ",
      rank,
      " elements");
  TORCH_CHECK(
      values.size(0) == indices.size(0),
      kForward,
      "values has ",
      values.size(0),
      " elements, but indices has ",
      indices.size(0),
      " entries");
}

std::int64_t checked_rows(at::IntArrayRef dense_shape, std::int64_t count) {
  TORCH_CHECK(
      std::ranges::min(dense_shape) >= 0,
      kForward,
      "dense_shape must not be negative, but is ",
      dense_shape);
  const std::int64_t rows = dense_shape[0];
  TORCH_CHECK(
      rows > 0 || count == 0, kForward, "dense_shape[0] is 0, but indices has ", count, " entries");
  TORCH_CHECK(
      rows <= RowFiller::kMostEntriesAndRows - count,
      kForward,
      count,
      " entries and dense_shape[0] = ",
      rows,
      " rows exceed the limit of ",
      RowFiller::kMostEntriesAndRows,
      " for both together");
  return rows;
}

/// One wrong number in dense_shape asks for any amount of work, so this is checked before counting.
void check_room(const at::Tensor& indices, const at::Tensor& values, std::int64_t rows) {
  constexpr std::size_t kSmallestWatched = std::size_t{256} << 20U;
  const std::int64_t count = indices.size(0);
  const std::size_t entry_bytes = indices.size(1) * sizeof(std::int64_t) + values.itemsize();
  const std::size_t least_output =
      std::max(count, rows) * entry_bytes + rows * sizeof(bool) + count * sizeof(std::int64_t);
  const std::size_t host_bytes = least_output + RowFiller::most_scratch_bytes(count, rows);
  if (host_bytes < kSmallestWatched) {
    return;
  }
  const c10::DeviceIndex device = indices.device().index();
  if (least_output > driver::Driver::get().allocator(device).unallocated_bytes()) {
    torchnpu_sim::refuse_allocation(device, least_output);
  }
  const std::size_t available = driver::available_host_bytes();
  if (host_bytes > available) {
    torchnpu_sim::count_host_exhaustion();
  }
  TORCH_CHECK_WITH(
      OutOfMemoryError,
      host_bytes <= available,
      kForward,
      count,
      " entries in dense_shape[0] = ",
      rows,
      " rows fit the simulated device, but need ",
      host_bytes >> 20U,
      " MiB of host memory, and the host has ",
      available >> 20U,
      " MiB");
}

/// The operand's values in plain contiguous host memory, which is its own where possible.
/// Rearranging it on the device would be subject to the chip's dtype rules.
at::Tensor packed(torchnpu_sim::Launch& launch, const at::Tensor& tensor) {
  return launch.input(tensor).resolve_conj().resolve_neg().contiguous();
}

const std::byte* bytes_of(const at::Tensor& host_tensor) {
  return static_cast<const std::byte*>(host_tensor.const_data_ptr());
}

/// Gathers the gradient of each input entry, and returns the sum of all the others.
template <class T>
T split_gradient(
    std::span<const std::int64_t> positions, std::span<const T> from, std::span<T> to) {
  std::vector<bool> is_input(from.size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const std::int64_t position = positions[i];
    TORCH_CHECK(
        position >= 0 && position < std::ssize(from),
        kBackward,
        "reverse_index_map[",
        i,
        "] = ",
        position,
        " is not in [0, ",
        from.size(),
        ")");
    to[i] = from[position];
    is_input[position] = true;
  }
  // Summed in its own type, a float16 gradient of ones would stop growing at 2048.
  using Sum = std::conditional_t<c10::is_complex<T>::value, c10::complex<double>, double>;
  Sum sum = 0;
  for (std::size_t position = 0; position < from.size(); ++position) {
    if (!is_input[position]) {
      sum += static_cast<Sum>(from[position]);
    }
  }
  return static_cast<T>(sum);
}

template <class T>
std::span<const T> span_of(const at::Tensor& host_tensor) {
  return {host_tensor.const_data_ptr<T>(), static_cast<std::size_t>(host_tensor.numel())};
}

} // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> sparse_fill_empty_rows(
    const at::Tensor& indices,
    const at::Tensor& values,
    const at::Tensor& dense_shape,
    const at::Tensor& default_value) {
  check_arguments(indices, values, dense_shape, default_value);
  const std::int64_t count = indices.size(0);
  const std::int64_t rank = indices.size(1);

  torchnpu_sim::Launch launch("SparseFillEmptyRows", indices.device());
  const at::Tensor host_shape = packed(launch, dense_shape);
  const std::int64_t rows =
      checked_rows(at::IntArrayRef(host_shape.const_data_ptr<std::int64_t>(), rank), count);
  check_room(indices, values, rows);

  const at::Tensor host_indices = packed(launch, indices);
  const at::Tensor host_values = packed(launch, values);
  // As in torch's own operators, a scalar may stay on the CPU.
  const at::Tensor host_default = default_value.is_cpu()
                                      ? default_value.resolve_conj().resolve_neg()
                                      : packed(launch, default_value);
  RowFiller filler(
      {host_indices.const_data_ptr<std::int64_t>(),
       bytes_of(host_values),
       count,
       rank,
       values.itemsize()},
      rows);

  at::Tensor y_indices = torchnpu_sim::empty({filler.output_length(), rank}, indices.options());
  at::Tensor y_values = torchnpu_sim::empty({filler.output_length()}, values.options());
  at::Tensor empty_row_indicator = torchnpu_sim::empty({rows}, indices.options().dtype(at::kBool));
  at::Tensor reverse_index_map = torchnpu_sim::empty({count}, indices.options());
  std::move(filler).fill(
      bytes_of(host_default),
      {launch.write<std::int64_t>(y_indices).data(),
       launch.write(y_values).data(),
       launch.write<bool>(empty_row_indicator).data(),
       launch.write<std::int64_t>(reverse_index_map).data()});

  return {y_indices, y_values, empty_row_indicator, reverse_index_map};
}

std::tuple<at::Tensor, at::Tensor> _sparse_fill_empty_rows_backward(
    const at::Tensor& reverse_index_map, const at::Tensor& grad_y_values) {
  const at::ScalarType dtype = grad_y_values.scalar_type();
  check_operand(kBackward, "reverse_index_map", reverse_index_map, 1, at::kLong);
  check_operand(kBackward, "grad_y_values", grad_y_values, 1, dtype);

  at::Tensor grad_values = torchnpu_sim::empty(reverse_index_map.sizes(), grad_y_values.options());
  at::Tensor grad_default_value = torchnpu_sim::empty({}, grad_y_values.options());
  torchnpu_sim::Launch launch("SparseFillEmptyRowsGrad", grad_y_values.device());
  const at::Tensor positions = packed(launch, reverse_index_map);
  const at::Tensor gradient = packed(launch, grad_y_values);
  AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(at::kHalf, dtype, "SparseFillEmptyRowsGrad", [&] {
    launch.write<scalar_t>(grad_default_value)[0] = split_gradient(
        span_of<std::int64_t>(positions),
        span_of<scalar_t>(gradient),
        launch.write<scalar_t>(grad_values));
  });
  return {grad_values, grad_default_value};
}

} // namespace op_api
