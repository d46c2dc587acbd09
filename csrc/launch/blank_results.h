// The results of a call, allocated as if it had been computed.
#pragma once

#include <c10/util/FunctionRef.h>

#include <memory>
#include <optional>
#include <vector>

#include "launch/call.h"

namespace torchnpu_sim {

/// What `compute_now` would return, with the same sizes, strides and dtypes, but as new
/// uninitialised tensors. Written operands come back as themselves, and `out=` ones are resized.
/// No value is written. Results that are not tensors are those of the Meta kernel.
///
/// Unset, with nothing changed, if Meta cannot tell: there is no kernel, it refuses the arguments,
/// an operand is not dense, or a shape depends on the data. Throws if a reference
/// kernel finds that the chip would refuse the call. May take the interpreter's lock.
std::optional<Stack> blank_results(const Call& call);

/// A call as the Meta kernel has left it, with the chip's departures. Its tensors are meta tensors.
struct Prediction {
  std::vector<at::Tensor> written; // in the order of Call::for_each_written
  Stack results;
};

/// The first half of `blank_results`, which is cached by signature. Null if Meta cannot tell.
std::shared_ptr<const Prediction> predict(const Call& call);

/// The second half. `make` gives the tensor for each new result.
Stack blank_results(
    const Call& call,
    const Prediction& prediction,
    c10::function_ref<at::Tensor(const at::Tensor& meta)> make);

/// As `out=` is resized, except that a storage which must grow loses its values.
void resize_like(const at::Tensor& operand, const at::Tensor& meta);

/// An uninitialised tensor of `meta`'s geometry, on the CPU or an npu. No chip rule applies.
at::Tensor blank_like(const at::Tensor& meta, c10::Device device);

} // namespace torchnpu_sim
