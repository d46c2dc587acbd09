// What a host needs to launch a kernel. There are two: PyTorch's pipeline, and csrc/standalone/.
#pragma once

#include <ascendc/launch.h>

#include <functional>
#include <optional>
#include <vector>

#include "ascendc/diagnosis.h"
#include "driver/block.h"
#include "driver/region.h"
#include "driver/stream.h"

namespace torchnpu_sim::ascendc {

struct Outcome {
  /// Adjacent bytes of global memory.
  struct Use {
    driver::BlockRef block;
    driver::Region region;
    bool writes;
  };

  std::vector<Use> uses; // only under the sanitizer
  std::vector<Diagnosis> warnings;
  std::optional<Diagnosis> error;

  /// Reports all that was found, and throws KernelError if that includes an error.
  void publish(const char* kernel) const;
};

/// The stream behind an aclrtStream. Throws KernelError if there is none.
driver::Stream stream_of(void* handle);

/// Throws KernelError if the chip, or the number of blocks, does not allow the launch.
void check_launch(const Grid& grid);

/// Runs every block, on the calling thread, until all have ended or one fails.
Outcome execute(const Grid& grid, int device);

/// Lets aclrtFree tell how much of a block was used.
void note_malloc_uses(const Outcome& outcome);

// Each host defines `launch`, and these.
/// Calls `move` in the stream's order, perhaps later and more than once. It reaches `pointers`.
void move_bytes(
    const char* name,
    driver::Stream stream,
    std::initializer_list<const void*> pointers,
    std::function<void()> move);
/// Throws if a blocking copy or memset is not allowed now.
void check_host_may_move_bytes(const char* name);
void host_waits_for(driver::Stream stream);
void host_waits_for_device(int device);

} // namespace torchnpu_sim::ascendc
