#include "launch/half/parts.h"

#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "launch/half/float32_call.h"
#include "launch/meta_results.h"

namespace torchnpu_sim {
namespace {

using Widening = OperatorPlan::Widening;

double most_elements() {
  return static_cast<double>(16 << 20) / sizeof(float) * at::get_num_threads();
}

double elements_in(Arguments values) {
  double total = 0;
  for (const c10::IValue& value : values) {
    for_each_tensor(value, [&](const at::Tensor& t) { total += static_cast<double>(t.numel()); });
  }
  return total;
}

/// A call whose samples, along axis 0, do not depend on each other. In attention, nor do the heads
/// of the key, along axis 1. A convolution's weight goes whole to every part, and the parts'
/// gradients of the weight and the bias add up.
class DividedCall {
 public:
  DividedCall(const c10::OperatorHandle& op, const OperatorPlan& plan, at::ScalarType narrow)
      : op_(op),
        plan_(plan),
        narrow_(narrow),
        is_attention_(plan.widening == Widening::Attention),
        counted_(op.schema().argumentIndexWithName(is_attention_ ? "key" : "input").value()) {}

  bool is_divisible(Arguments arguments) const {
    bool divisible = true;
    for (std::int64_t axis = 0; axis < axes(); ++axis) {
      const std::int64_t count = arguments[counted_].toTensor().size(axis);
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        divisible &= count > 0 && (!is_divided(arguments, i, axis) ||
                                   arguments[i].toTensor().size(axis) % count == 0);
      }
    }
    return divisible;
  }

  /// Allocates the results like `meta`, and computes them.
  Stack compute(Arguments arguments, Arguments meta) const {
    Stack results;
    for (std::size_t i = 0; i < meta.size(); ++i) {
      results.push_back(map_tensors(meta[i], [&](const at::Tensor& like) {
        const at::Tensor result = at::detail::empty_strided_cpu(
            like.sizes(), like.strides(), is_summed(i) ? at::kFloat : like.scalar_type());
        return is_summed(i) ? result.zero_() : result;
      }));
    }
    compute_into(arguments, results, /*axis=*/0);
    round_results(op_, narrow_, results);
    return results;
  }

 private:
  std::int64_t axes() const { return is_attention_ ? 2 : 1; }
  bool is_summed(std::size_t result) const { return !is_attention_ && result > 0; }

  bool is_divided(Arguments arguments, std::size_t i, std::int64_t axis) const {
    if (!is_attention_ || !arguments[i].isTensor()) {
      return !is_attention_ && i <= counted_; // the input, and the gradient that comes before it
    }
    const at::Tensor& tensor = arguments[i].toTensor(); // a mask may broadcast
    return tensor.dim() > 2 && tensor.size(axis) > 1;
  }

  void compute_into(Arguments arguments, Arguments results, std::int64_t axis) const {
    const double elements = elements_in(arguments) + elements_in(results);
    if (axis == axes() || elements <= most_elements()) {
      Stack part = arguments.vec();
      call_in_float32(op_, plan_, narrow_, part);
      for (std::size_t i = 0; i < results.size(); ++i) {
        for_each_tensor(results[i], [&](const at::Tensor& result) {
          is_summed(i) ? result.add_(part[i].toTensor()) : result.copy_(part[i].toTensor());
        });
      }
      return;
    }
    const std::int64_t count = arguments[counted_].toTensor().size(axis);
    const auto fitting = static_cast<std::int64_t>(most_elements() / elements * count);
    const std::int64_t step =
        std::max<std::int64_t>(fitting, axis == 1 ? at::get_num_threads() : 1);
    for (std::int64_t start = 0; start < count; start += step) {
      const auto part_of = [&](const at::Tensor& tensor) {
        const std::int64_t each = tensor.size(axis) / count; // several query heads share a key's
        return tensor.narrow(axis, start * each, std::min(step, count - start) * each);
      };
      Stack part = arguments.vec();
      Stack targets = results.vec();
      for (std::size_t i = 0; i < part.size(); ++i) {
        part[i] = is_divided(arguments, i, axis) ? map_tensors(part[i], part_of) : part[i];
      }
      for (std::size_t i = 0; i < targets.size(); ++i) {
        targets[i] = is_summed(i) ? targets[i] : map_tensors(targets[i], part_of);
      }
      compute_into(part, targets, axis + 1);
    }
  }

  const c10::OperatorHandle& op_;
  const OperatorPlan& plan_;
  at::ScalarType narrow_;
  bool is_attention_;
  std::size_t counted_; // the argument whose sizes count the parts
};

/// The elements of the operands, and about as many as the results will have.
double elements_of_call(const OperatorPlan& plan, Arguments arguments) {
  double growth = 2;
  if (plan.widening == Widening::Convolution && plan.return_count == 1) {
    const at::Tensor& weight = arguments[1].toTensor();
    if (weight.dim() > 1 && weight.numel() > 0) { // it may multiply the channels, or be transposed
      const bool transposed = arguments[6].toBool();
      growth += transposed ? weight.numel() / weight.size(0) : weight.size(0) / weight.size(1);
    }
    return (growth - 1) * elements_in(arguments.slice(0, 1)) + elements_in(arguments);
  }
  return growth * elements_in(arguments);
}

} // namespace

bool call_in_parts(
    const c10::OperatorHandle& op, const OperatorPlan& plan, at::ScalarType narrow, Stack& stack) {
  if (elements_of_call(plan, stack) <= most_elements()) {
    call_in_float32(op, plan, narrow, stack);
    round_results(op, narrow, stack);
    return true;
  }
  if (plan.widening == Widening::Undivided) {
    return false;
  }
  const DividedCall call(op, plan, narrow);
  const std::optional<MetaResults> meta = meta_results(op, plan, stack);
  if (!meta.has_value() || !call.is_divisible(stack)) {
    return false;
  }
  stack = call.compute(stack, meta->results);
  return true;
}

} // namespace torchnpu_sim
