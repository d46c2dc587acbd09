#pragma once

#include <c10/core/StreamGuard.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "device/background_work.h"
#include "device/marker.h"
#include "hccl/threads.h"
#include "hccl/transport.h"
#include "launch/kernel_run.h"

namespace torchnpu_sim::hccl {

using Tensors = std::vector<at::Tensor>;

/// A call that has been given to its stream.
struct Started {
  /// The state of a call that a graph or a suspended stream starts later, perhaps many times.
  struct Deferred {
    MarkerPtr end;
    std::shared_ptr<BackgroundWork> work; // of the latest start
  };

  driver::Stream stream;
  std::shared_ptr<BackgroundWork> work; // null if it is deferred
  driver::Clock clock;                  // what a wait for it waits for
  Tensors results;
  std::shared_ptr<Receipt> receipt = {}; // of a receive
  std::shared_ptr<Deferred> deferred = {};
};

/// The id of the next stream of hccl's pool. Where two users get the same, the sanitizer can miss a
/// race between them.
int take_hccl_stream();

/// One collective, send or receive: a kernel on one of hccl's streams, which waits for the current
/// stream first. Its accessors check an operand, and give its elements as a flat CPU tensor for the
/// task to use. That is the device's own memory, unless the operand is not contiguous or the call
/// is deferred.
class Call {
 public:
  /// A chip gathers the members of some lists into a buffer, so they may have any strides.
  enum class Strides : std::uint8_t { Contiguous, Any };

  /// Whether a deferred call is over when its task is. A send or a receive cannot be, since its
  /// peer may be at one of its own.
  enum class Pace : std::uint8_t { InStep, Overlapped };
  using Runner = std::function<std::shared_future<void>(Task)>;

  /// `name` must live for ever.
  Call(const char* name, c10::Device device, int stream_id);

  const char* name() const { return name_; }
  int device() const { return stream_.device; }

  at::Tensor read(const at::Tensor& tensor, Strides strides = Strides::Contiguous);
  at::Tensor write(const at::Tensor& tensor, Strides strides = Strides::Contiguous);
  at::Tensor update(const at::Tensor& tensor);
  Tensors read(const Tensors& tensors, Strides strides);
  Tensors write(const Tensors& tensors, Strides strides);

  /// Replaces the work's results, which are the tensors that it writes.
  void set_result(const at::Tensor& tensor) { results_ = {tensor}; }

  /// Reports the accesses to the sanitizer, then hands the task that `make_task` gives to `runner`.
  /// Until then the call has had no effect, so it may be given up for bad input. Both functions are
  /// kept if the stream defers its work.
  Started start(const std::function<Task()>& make_task, const Runner& runner, Pace pace);

 private:
  struct Operand {
    at::Tensor tensor; // on the device; the background work does not get it
    at::Tensor alias;
    at::Tensor flat;
    bool read;
    bool written;
    bool is_staged; // `flat` has memory of its own
  };

  at::Tensor add(const at::Tensor& tensor, Strides strides, bool read, bool written);
  void check(const at::Tensor& tensor, Strides strides) const;
  /// See `plan_call`.
  static bool plan(const char* name, const std::vector<Operand>& operands);
  Started defer(const std::function<Task()>& make_task, const Runner& runner, Pace pace);
  static std::shared_ptr<BackgroundWork> begin(
      KernelRun& run,
      std::vector<Operand> operands,
      const std::function<Task()>& make_task,
      const Runner& runner);

  const char* name_;
  driver::Stream stream_;
  c10::StreamGuard on_own_stream_;
  std::optional<KernelRun> run_; // unset if the stream defers its work
  Tensors results_;
  std::vector<Operand> operands_;
};

/// Makes `stream` wait for a deferred call. Its failure is thrown when the stream gets there.
void wait_for_deferred(driver::Stream stream, const std::shared_ptr<Started::Deferred>& call);

} // namespace torchnpu_sim::hccl
