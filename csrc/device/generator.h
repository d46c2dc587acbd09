#pragma once

#include <ATen/core/Generator.h>

#include <optional>

namespace torchnpu_sim {

/// Neither starts the devices, so that torch.manual_seed stays free of side effects.
const at::Generator& default_generator(c10::DeviceIndex device);
at::Generator new_generator(c10::DeviceIndex device);

/// A CPU generator for one kernel, derived from the seed and offset of `source` (by default the
/// generator of `device`), whose offset moves on.
at::Generator generator_for_kernel(const std::optional<at::Generator>& source, int device);

} // namespace torchnpu_sim
