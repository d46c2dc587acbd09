// Calls that a chip has a kernel for, in a dtype that torch's CPU kernel lacks.
#pragma once

#include "launch/call.h"
#include "launch/stand_ins.h"

namespace torchnpu_sim {

/// Whether `error` is how a CPU kernel turns down a dtype, and the chip has a kernel of its own.
bool is_missing_dtype(const Call& call, const c10::NotImplementedError& error);

/// Computes in a wider dtype that holds every value of the operands, and casts the results back.
/// `stack` holds the arguments, and gets the results. Returns false, having changed nothing, if
/// `kernel` takes no such dtype. The ideal chip does this for 16-bit floats only.
bool supply_missing_dtype(const Call& call, Stack& stack, BoxedCall kernel);

} // namespace torchnpu_sim
