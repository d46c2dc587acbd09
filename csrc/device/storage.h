#pragma once

#include <c10/core/Storage.h>

namespace torchnpu_sim {

/// Moves a device storage to a block of `nbytes`, keeping what fits. On failure nothing changes.
void resize_storage(const c10::Storage& storage, std::size_t nbytes);

} // namespace torchnpu_sim
