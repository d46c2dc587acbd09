// Chooses who computes each ATen operator. docs/internals/architecture.md follows the choice.
#pragma once

#include "launch/operator_plan.h"

namespace torchnpu_sim {

/// Gives each ATen operator that has no npu kernel yet the kernel of its route. Call it once, after
/// the static registrations, which take precedence.
void register_routes();

/// The route of an operator for dense tensors.
Route dense_route_of(const c10::OperatorHandle& op);

} // namespace torchnpu_sim
