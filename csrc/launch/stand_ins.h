// Runs a kernel on copies of its operands, in dtypes that it takes.
#pragma once

#include <c10/util/FunctionRef.h>

#include "launch/operator_plan.h"

namespace torchnpu_sim {

/// Replaces the arguments in a stack with the results.
using BoxedCall = c10::function_ref<void(Stack&)>;
/// Gives the tensor that is to take an operand's place, which may be the operand itself.
using StandIn = c10::function_ref<at::Tensor(const OperatorPlan::Argument&, const at::Tensor&)>;

/// Operands that the kernel writes get the shape and the values of their stand-ins, and take their
/// place again among the results.
void call_with_stand_ins(
    const OperatorPlan& plan, Stack& stack, StandIn stand_in, BoxedCall kernel);

/// For the arguments that name a dtype.
void replace_dtype_arguments(
    const OperatorPlan& plan, Stack& stack, at::ScalarType from, at::ScalarType to);

/// Casts the new results that have the dtype `from`.
void cast_results(
    const c10::OperatorHandle& op, Stack& results, at::ScalarType from, at::ScalarType to);

} // namespace torchnpu_sim
