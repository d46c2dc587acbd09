// How a deferred call gets its results when no Meta kernel can tell their shapes.
#pragma once

#include "launch/call.h"

namespace torchnpu_sim {

/// As `blank_results`, but finds out by running the kernel on scratch copies of the operands. That
/// also raises the kernel's own error for bad arguments. Operands in a graph's pool have no values
/// yet, so their copies hold zeros. If the kernel fails, it tries again with zeros in all, and
/// then takes the Meta kernel's word, if that accepts the call.
Stack rehearse(const Call& call);

/// A tensor like a dense or nested one, in scratch memory that costs nothing until it is written.
at::Tensor unwritten_scratch_like(const at::Tensor& tensor);

} // namespace torchnpu_sim
