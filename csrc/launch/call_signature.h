#pragma once

#include <optional>
#include <string>

#include "launch/call.h"

namespace torchnpu_sim {

/// Bytes that are equal for two calls only if their results have the same sizes, strides and
/// dtypes, unless those depend on the values in tensors. Unset if an argument cannot be described.
std::optional<std::string> signature_of(const Call& call);

} // namespace torchnpu_sim
