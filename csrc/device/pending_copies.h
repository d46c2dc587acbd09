// Under the sanitizer, a non-blocking copy to the host arrives only once the host has waited for
// it.
#pragma once

#include <ATen/core/Tensor.h>

#include "driver/clock.h"

namespace torchnpu_sim {

/// Sets aside the values that the kernel `stamp` just copied to `target`, and poisons `target`.
void hold_back_copy(const at::Tensor& target, driver::Stamp stamp);

/// Puts back the values of the copies that `finished` covers.
void deliver_copies(const driver::Clock& finished);

/// Whether the kernel `stamp` is a copy whose target was dropped before anything could read it.
bool is_abandoned_copy(const driver::Stamp& stamp);

/// `source` as a stream sees it that has waited for `finished`, although the host has not.
at::Tensor as_seen_after(const at::Tensor& source, const driver::Clock& finished);

} // namespace torchnpu_sim
