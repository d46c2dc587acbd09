#pragma once

namespace torchnpu_sim {

/// Registers the casts of yaml/autocast.yaml. Call it once.
void register_autocast();

} // namespace torchnpu_sim
