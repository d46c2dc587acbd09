#pragma once

namespace torchnpu_sim {

/// Whether deterministic mode fills new device memory. torch does by default, but torch_npu only
/// once `torch.utils.deterministic.fill_uninitialized_memory` has been assigned.
bool fills_new_memory();
void note_fill_was_chosen();

} // namespace torchnpu_sim
