#pragma once

#include "launch/call.h"

namespace torchnpu_sim::plan {

/// Meta kernels pass some common mistakes: dtypes that do not go together, a fill that overflows,
/// an index out of range, and a write to an expanded tensor. This finds them, mostly by torch's
/// kernel on one element of each operand. Such a call is then computed, so its kernel raises.
bool looks_mistaken(const Call& call);

/// Whether a kernel complains of a dtype, and so of neither a size nor a value.
bool speaks_of_types(const std::exception& error);

} // namespace torchnpu_sim::plan
