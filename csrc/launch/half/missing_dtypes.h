// Calls that a chip has a kernel for, in a dtype that torch's CPU kernel lacks.
#pragma once

#include "launch/call.h"

namespace torchnpu_sim {

/// Whether `error` is how a CPU kernel turns down a dtype, and the chip has a kernel of its own.
bool is_missing_dtype(const c10::OperatorHandle& op, const c10::NotImplementedError& error);

/// Computes a float16 or bfloat16 call in float32, and rounds once, as a chip's kernels do.
/// `stack` holds the aliased arguments, and gets the results. Returns false for any other call.
bool supply_missing_dtype(const Call& call, Stack& stack);

} // namespace torchnpu_sim
