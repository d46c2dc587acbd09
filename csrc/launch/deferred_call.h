// Calls for a stream that is being captured, or is suspended; see Note [Deferred work].
#pragma once

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include "launch/pipeline.h"

namespace torchnpu_sim {

/// The stream that defers the call, if any. A copy between two devices has two to choose from.
std::optional<driver::Stream> deferring_stream(const Call& call);

/// Follows `judge` while any stream defers. Throws if a capture cannot take the call, and
/// blocks first if the host is to wait for a suspended stream.
void judge_deferral(Call& call);

/// Allocates the results of a call, and submits the rest to its `deferring_stream`.
Executor& deferring_executor();

/// While one lives, the thread has none of the modes of the program, which a task was not given in.
class WithoutModes {
 public:
  WithoutModes();

 private:
  c10::InferenceMode not_inference_{false};
  c10::AutoGradMode no_grad_{false};
  c10::impl::ForceDispatchKeyGuard keys_;
};

} // namespace torchnpu_sim
