#pragma once

namespace torchnpu_sim {

/// Gives each ATen operator that has no npu kernel yet one that reuses torch's CPU kernel.
/// Call it once, after the static registrations, which take precedence.
void register_aliased_operators();

} // namespace torchnpu_sim
