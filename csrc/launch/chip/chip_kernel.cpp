#include "launch/chip/chip_kernel.h"

#include <ATen/TensorOperators.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/real.h>
#include <ATen/ops/result_type.h>
#include <ATen/ops/view_as_complex.h>
#include <ATen/ops/view_as_real.h>

#include <bit>
#include <numeric>

#include "launch/chip/missing_dtypes.h"
#include "launch/half/float32_call.h"

namespace torchnpu_sim {
namespace {

using facts::Trait;

constexpr facts::DtypeSet k16BitFloats = facts::bit(at::kHalf) | facts::bit(at::kBFloat16);
constexpr facts::DtypeSet kCubeFloats = k16BitFloats | facts::bit(at::kFloat);
constexpr facts::DtypeSet kFloats = kCubeFloats | facts::bit(at::kDouble);

/// A call on its way to torch's kernel. Each departure changes it, and passes it on to `next`.
struct Departing {
  const Call& call;
  Stack& stack;
  BoxedCall next;

  void pass_on() const { next(stack); }
  void pass_on(StandIn stand_in) const { call_with_stand_ins(call.plan, stack, stand_in, next); }
  /// In place of torch's kernel, for an operator with one result.
  void give(const at::Tensor& result) const {
    if (!call.plan.writes_operands) {
      stack = {result};
      return;
    }
    const at::Tensor out =
        (call.plan.arguments[0].written ? stack.front() : stack.back()).toTensor();
    stack = {out.resize_as_(result).copy_(result)};
  }
  bool has(Trait trait, const OperatorPlan::Argument& argument) const {
    return facts::has(call.op.operator_name(), trait, argument.name);
  }
  c10::IValue& operator[](const char* name) const {
    return stack[call.op.schema().argumentIndexWithName(name).value()];
  }
  at::ScalarType first_dtype() const { return stack.front().toTensor().scalar_type(); }
  void cast_results(at::ScalarType from, at::ScalarType to) const {
    torchnpu_sim::cast_results(call.op, stack, from, to);
  }
};

using Operand = const OperatorPlan::Argument&;

void take_int32(const Departing& call) {
  call.pass_on([&](Operand operand, const at::Tensor& tensor) {
    const bool widens = tensor.scalar_type() == at::kInt && call.has(Trait::TakesInt32, operand);
    return widens ? tensor.to(at::kLong) : tensor;
  });
}

void give_int32_indices(const Departing& call) {
  call.pass_on();
  if (gives_int32_indices(call.call.op.operator_name())) {
    call.cast_results(at::kLong, at::kInt);
  }
}

void keep_index_dtype(const Departing& call) {
  const at::ScalarType given = call.first_dtype();
  if (given != at::kInt && given != at::kByte) {
    return call.pass_on();
  }
  call.pass_on([](Operand, const at::Tensor& tensor) { return tensor.to(at::kLong); });
  call.cast_results(at::kLong, given);
}

void broadcast_batch(const Departing& call) {
  const at::Tensor left = call.stack[0].toTensor();
  const at::Tensor right = call.stack[1].toTensor();
  if (left.dim() == 3 && right.dim() == 3 && (left.size(0) == 1) != (right.size(0) == 1)) {
    const std::int64_t batch = left.size(0) * right.size(0);
    call.stack[0] = left.expand({batch, -1, -1});
    call.stack[1] = right.expand({batch, -1, -1});
  }
  call.pass_on();
}

/// `result` is the dtype of new results, and must be that of `out=`.
void compute_mixed(const Departing& call, at::ScalarType result) {
  const facts::DtypeSet dtypes = call.call.operands.dtypes;
  bool is_mixed = std::popcount(dtypes) > 1 && (dtypes & ~kCubeFloats) == 0;
  call.call.for_each_written([&](const at::Tensor& out) { is_mixed &= out.dtype() == result; });
  if (!is_mixed) {
    return call.pass_on();
  }
  call.pass_on([](Operand, const at::Tensor& tensor) { return tensor.to(at::kFloat); });
  call.cast_results(at::kFloat, result);
}

void mix_floats(const Departing& call) {
  compute_mixed(call, call.first_dtype());
}

void promote_floats(const Departing& call) {
  compute_mixed(call, at::kFloat);
}

void take_half_to_float(const Departing& call) {
  if (call["half_to_float"].toBool() && is_16_bit_float(call.first_dtype())) {
    call["half_to_float"] = false;
    call.stack[0] = call.stack[0].toTensor().to(at::kFloat);
  }
  call.pass_on();
}

void give_input_dtype(const Departing& call) {
  const at::ScalarType wanted = call["input_dtype"].toScalarType();
  if (call.first_dtype() != at::kFloat || wanted != at::kHalf) {
    return call.pass_on();
  }
  call["input_dtype"] = at::kFloat;
  call.pass_on([](Operand, const at::Tensor& tensor) { return tensor.to(at::kFloat); });
  call.cast_results(at::kFloat, wanted);
}

/// The CPU's kernels keep float32 statistics if the weight is float32.
void keep_float32_statistics(const Departing& call) {
  const at::Tensor input = call["input"].toTensor();
  if (!is_16_bit_float(input.scalar_type()) || (call.call.operands.dtypes & ~kCubeFloats) != 0) {
    return call.pass_on();
  }
  const c10::FunctionSchema& schema = call.call.op.schema();
  at::ScalarType weight_dtype = input.scalar_type();
  if (const auto weight = call["weight"].toOptional<at::Tensor>(); weight && weight->defined()) {
    weight_dtype = weight->scalar_type();
  } else if (schema.argumentIndexWithName("normalized_shape").has_value()) {
    call["weight"] =
        at::ones(call["normalized_shape"].toDimVector(), input.options().dtype(at::kFloat));
  } else {
    call["weight"] = at::ones({input.size(1)}, input.options().dtype(at::kFloat));
  }
  if (!schema.argumentIndexWithName("output_mask").has_value()) {
    return call.pass_on([&](Operand operand, const at::Tensor& tensor) {
      return operand.name == "input" ? tensor : tensor.to(at::kFloat);
    });
  }
  // Its 16-bit backward kernels would round the sums for the weight's gradient along the way. Batch
  // norm's for contiguous operands only sums in another order, which op-plugin's float16 tests see.
  const at::Tensor& gradient = call.stack[0].toTensor();
  const bool sums_in_float32 =
      schema.argumentIndexWithName("running_mean").has_value() && input.dtype() == at::kBFloat16 &&
      gradient.dtype() == at::kBFloat16 && input.is_contiguous() && gradient.is_contiguous();
  call.pass_on([&](Operand operand, const at::Tensor& tensor) {
    const bool is_large = operand.name == "input" || operand.name == "grad_out";
    return sums_in_float32 && is_large ? tensor : tensor.to(at::kFloat);
  });
  call.stack[0] =
      map_tensors(call.stack[0], [&](const at::Tensor& grad) { return grad.to(input.dtype()); });
  call.cast_results(at::kFloat, weight_dtype);
}

/// Unset unless all the floats of a call have one 16-bit dtype.
std::optional<at::ScalarType> only_float_of(facts::DtypeSet dtypes) {
  for (const at::ScalarType narrow : {at::kHalf, at::kBFloat16}) {
    if ((dtypes & kFloats) == facts::bit(narrow)) {
      return narrow;
    }
  }
  return std::nullopt;
}

void round_once(const Departing& call) {
  const std::optional<at::ScalarType> narrow = only_float_of(call.call.operands.dtypes);
  if (!narrow.has_value()) {
    return call.pass_on();
  }
  replace_dtype_arguments(call.call.plan, call.stack, *narrow, at::kFloat);
  call.pass_on([&](Operand, const at::Tensor& tensor) {
    return tensor.scalar_type() == narrow ? tensor.to(at::kFloat) : tensor;
  });
  call.cast_results(at::kFloat, *narrow);
}

/// Lists go an item at a time, so that only one has float32 copies.
void round_each_item_once(const Departing& call) {
  const c10::List<at::Tensor> left = call.stack[0].toTensorList();
  const c10::List<at::Tensor> right = call.stack[1].toTensorList();
  if (left.size() != right.size()) {
    return call.pass_on();
  }
  c10::List<at::Tensor> results;
  for (std::size_t i = 0; i < left.size(); ++i) {
    Stack item{c10::List({left.get(i)}), c10::List({right.get(i)}), call.stack[2]};
    round_once({call.call, item, call.next});
    if (!item.empty()) {
      results.append(item[0].toTensorList());
    }
  }
  call.stack = call.call.plan.return_count > 0 ? Stack{results} : Stack{};
}

/// The CPU's kernels round `alpha` itself. A chip's foreach kernels stay in float16 too.
void round_once_with_alpha(const Departing& call) {
  if (const at::Scalar alpha = call["alpha"].toScalar(); alpha.equal(1) || alpha.equal(-1)) {
    return call.pass_on();
  }
  if (!call.call.plan.is_foreach) {
    return round_once(call);
  }
  const bool is_bfloat16 = (call.call.operands.dtypes & facts::bit(at::kBFloat16)) != 0;
  is_bfloat16 ? round_each_item_once(call) : call.pass_on();
}

void take_integers(const Departing& call) {
  const bool has_only_integers =
      at::isIntegralType(call.first_dtype(), true) && (call.call.operands.dtypes & kFloats) == 0;
  if (!has_only_integers || !supply_missing_dtype(call.call, call.stack, call.next)) {
    call.pass_on();
  }
}

void subtract_bools(const Departing& call) {
  const at::Tensor left = call.stack[0].toTensor();
  const at::ScalarType result = call.stack[1].isTensor()
                                    ? at::result_type(left, call.stack[1].toTensor())
                                    : at::result_type(left, call.stack[1].toScalar());
  const at::ScalarType computed = result == at::kBool ? at::kChar : result;
  call.pass_on([&](Operand, const at::Tensor& tensor) {
    return tensor.scalar_type() == at::kBool ? tensor.to(computed) : tensor;
  });
  call.cast_results(computed, result);
}

void sign_complex(const Departing& call) {
  if (!at::isComplexType(call.first_dtype())) {
    return call.pass_on();
  }
  call.give(call.stack.front().toTensor().sgn());
}

/// As pairs of real numbers, along an axis.
void compare_complex(const Departing& call) {
  const at::Tensor input = call.stack.front().toTensor();
  if (!input.is_complex()) {
    return call.pass_on();
  }
  const bool is_flat = call["dim"].isNone();
  call["dim"] = is_flat ? 0 : c10::maybe_wrap_dim(call["dim"].toInt(), input.dim());
  call.stack[0] = at::view_as_real(is_flat ? input.flatten() : input);
  call.pass_on();
  call.stack[0] = at::view_as_complex(call.stack[0].toTensor().contiguous());
  if (const at::Tensor inverse = call.stack[1].toTensor(); is_flat && inverse.numel() > 0) {
    call.stack[1] = inverse.view(input.sizes());
  }
}

/// As pairs of real numbers, since autograd and traces see the `roll` that this becomes.
void shift_complex(const Departing& call) {
  const at::Tensor input = call.stack.front().toTensor();
  if (!input.is_complex() || input.dim() == 0) {
    return call.pass_on();
  }
  std::vector<std::int64_t> dims(input.dim());
  std::iota(dims.begin(), dims.end(), 0);
  dims = call["dim"].isNone() ? dims : call["dim"].toIntVector();
  at::maybe_wrap_dims(dims, input.dim());
  call.stack = {at::view_as_real(input.resolve_conj()), dims};
  call.pass_on();
  call.stack[0] = at::view_as_complex(call.stack[0].toTensor().contiguous());
}

void draw_real_parts(const Departing& call) {
  call.pass_on([](Operand, const at::Tensor& tensor) {
    return tensor.is_complex() ? at::real(tensor).clone() : tensor;
  });
}

/// The 0-norm of a slice counts its elements that are not zero.
void take_zero_norm(const Departing& call) {
  const at::Tensor input = call.stack.front().toTensor();
  const double most = call["maxnorm"].toScalar().toDouble();
  if (!call["p"].toScalar().equal(0) || input.dim() < 2 || !input.is_floating_point() || most < 0) {
    return call.pass_on();
  }
  const std::int64_t dim = call["dim"].toInt();
  const at::Tensor counts = input.ne(0).movedim(dim, 0).flatten(1).sum(1).to(input.dtype());
  const at::Tensor factors = (most / (counts + 1e-7)).masked_fill_(counts.le(most), 1);
  call.give(input.movedim(dim, -1).mul(factors).movedim(-1, dim));
}

/// Outside training, torch's kernel returns empty statistics.
void return_running_statistics(const Departing& call) {
  const bool is_training = call["training"].toBool();
  const auto mean = call["running_mean"].toOptional<at::Tensor>();
  const auto variance = call["running_var"].toOptional<at::Tensor>();
  const double eps = call["eps"].toDouble();
  call.pass_on();
  if (!is_training && mean.has_value() && variance.has_value()) {
    const at::ScalarType dtype = call.stack[1].toTensor().scalar_type();
    call.stack[1] = mean->to(dtype, /*non_blocking=*/false, /*copy=*/true);
    call.stack[2] = variance->to(dtype).add(eps).rsqrt_();
  }
}

void drop_keepdim(const Departing& call) {
  if (call["dim"].isNone()) {
    call["keepdim"] = false;
  }
  call.pass_on();
}

void ignore_memory_format(const Departing& call) {
  c10::IValue& format = call["memory_format"];
  if (!format.isNone() && format.toMemoryFormat() != at::MemoryFormat::Preserve) {
    format = at::MemoryFormat::Contiguous;
  }
  call.pass_on();
}

struct Departure {
  Trait trait;
  facts::DtypeSet dtypes; // only a call that has one of them can depart
  void (*apply)(const Departing&);
};

/// The first is the outermost.
constexpr auto kDepartures = std::to_array<Departure>({
    {Trait::TakesInt32, facts::bit(at::kInt), take_int32},
    {Trait::Int32Indices, facts::kAnyDtype, give_int32_indices},
    {Trait::Int32IndicesIfCompatible, facts::kAnyDtype, give_int32_indices},
    {Trait::KeepsIndexDtype, facts::bit(at::kInt) | facts::bit(at::kByte), keep_index_dtype},
    {Trait::BroadcastsBatch, facts::kAnyDtype, broadcast_batch},
    {Trait::MixesFloats, k16BitFloats, mix_floats},
    {Trait::PromotesFloats, k16BitFloats, promote_floats},
    {Trait::TakesHalfToFloat, k16BitFloats, take_half_to_float},
    {Trait::GivesInputDtype, k16BitFloats, give_input_dtype},
    {Trait::Float32Statistics, k16BitFloats, keep_float32_statistics},
    {Trait::RoundsOnce, k16BitFloats, round_once},
    {Trait::RoundsOnceWithAlpha, k16BitFloats, round_once_with_alpha},
    {Trait::TakesIntegers, ~kFloats, take_integers},
    {Trait::SubtractsBools, facts::bit(at::kBool), subtract_bools},
    {Trait::SignsComplex, ~kFloats, sign_complex},
    {Trait::ComparesComplex, ~kFloats, compare_complex},
    {Trait::ShiftsComplex, ~kFloats, shift_complex},
    {Trait::DrawsRealParts, ~kFloats, draw_real_parts},
    {Trait::TakesZeroNorm, kFloats, take_zero_norm},
    {Trait::ReturnsRunningStatistics, kFloats, return_running_statistics},
    {Trait::DropsKeepdim, facts::kAnyDtype, drop_keepdim},
    {Trait::IgnoresMemoryFormat, facts::kAnyDtype, ignore_memory_format},
});

void apply(std::span<const Departure> rest, const Call& call, Stack& stack, BoxedCall kernel) {
  const auto first = std::ranges::find_if(rest, [&](const Departure& each) {
    return call.plan.traits.has(each.trait) && (each.dtypes & call.operands.dtypes) != 0;
  });
  if (first == rest.end()) {
    return kernel(stack);
  }
  const auto next = [&](Stack& inner) { apply({first + 1, rest.end()}, call, inner, kernel); };
  first->apply({call, stack, next});
}

} // namespace

facts::DtypeSet dtypes_that_depart(facts::TraitSet traits) {
  facts::DtypeSet dtypes = 0;
  for (const Departure& each : kDepartures) {
    dtypes |= traits.has(each.trait) ? each.dtypes : 0;
  }
  return dtypes;
}

void call_with_departures(const Call& call, Stack& stack, BoxedCall torchs_kernel) {
  apply(kDepartures, call, stack, torchs_kernel);
}

bool gives_int32_indices(const c10::OperatorName& op) {
  const std::string_view family = chip_family().name;
  return facts::has(op, Trait::Int32Indices, family) ||
         (compatible_impl() && facts::has(op, Trait::Int32IndicesIfCompatible, family));
}

} // namespace torchnpu_sim
