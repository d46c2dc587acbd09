// Note [Departures]
// A chip's kernel often takes operands that torch's does not, and its results have other strides
// and dtypes. These functions wrap torch's kernel so that it takes and gives what the chip's does.
// yaml/operator_traits.yaml lists the operators. torchnpu_sim/_compat/fakes.py has fake tensors
// predict the same.
#pragma once

#include "launch/call.h"
#include "launch/stand_ins.h"

namespace torchnpu_sim {

/// A call of an operator with these traits departs from torch's only if it has one of these dtypes.
facts::DtypeSet dtypes_that_depart(facts::TraitSet traits);

/// Replaces the arguments in `stack` with the results. The tensors are those that `torchs_kernel`
/// takes: aliases, or a composite's npu tensors.
void call_with_departures(const Call& call, Stack& stack, BoxedCall torchs_kernel);

/// The same where the device follows a real chip, and otherwise only `torchs_kernel`.
template <class Kernel>
void call_as_the_chip(const Call& call, Stack& stack, const Kernel& torchs_kernel) {
  if ((call.plan.departing_dtypes & call.operands.dtypes) != 0 && follows_a_real_chip()) {
    call_with_departures(call, stack, torchs_kernel);
  } else {
    torchs_kernel(stack);
  }
}

/// Whether the selected chip's kernel gives its indices as int32.
bool gives_int32_indices(const c10::OperatorName& op);

/// Replaces each new result that the chip would have allocated as a contiguous tensor.
inline void give_the_chips_layout(const OperatorPlan& plan, Stack& results) {
  using Layout = OperatorPlan::ResultLayout;
  if (plan.result_layout == Layout::Torchs) {
    return;
  }
  const auto is_strided = [](const at::Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::Dense) && !tensor.is_contiguous_or_false();
  };
  for (c10::IValue& result : results) {
    bool differs = false;
    for_each_tensor(result, [&](const at::Tensor& tensor) { differs |= is_strided(tensor); });
    if (differs && (plan.result_layout == Layout::AlwaysContiguous || follows_a_real_chip())) {
      result = map_tensors(result, [&](const at::Tensor& tensor) {
        return is_strided(tensor) ? tensor.contiguous() : tensor;
      });
    }
  }
}

} // namespace torchnpu_sim
