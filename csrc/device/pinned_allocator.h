#pragma once

#include <c10/core/Allocator.h>

namespace torchnpu_sim {

/// Ordinary host memory that remembers having been pinned.
c10::Allocator* pinned_allocator();
bool is_pinned(const void* data);

} // namespace torchnpu_sim
