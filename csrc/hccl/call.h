#pragma once

#include <c10/core/StreamGuard.h>
#include <c10/util/FunctionRef.h>

#include <memory>
#include <vector>

#include "device/background_work.h"
#include "hccl/threads.h"
#include "hccl/transport.h"
#include "launch/kernel_run.h"

namespace torchnpu_sim::hccl {

using Tensors = std::vector<at::Tensor>;

/// A call that has been started.
struct Started {
  driver::Stream stream;
  std::shared_ptr<BackgroundWork> work;
  driver::Clock clock; // what a wait for it waits for
  Tensors results;
  std::shared_ptr<Receipt> receipt; // of a receive
};

/// The id of the next stream of hccl's pool. Where two users get the same, the sanitizer can miss a
/// race between them.
int take_hccl_stream();

/// One collective, send or receive: a kernel on one of hccl's streams, which waits for the current
/// stream first. Its accessors check an operand, and give its elements as a flat CPU tensor for the
/// task to use. That is the device's own memory, unless the operand is not contiguous.
class Call {
 public:
  /// A chip gathers the members of some lists into a buffer, so they may have any strides.
  enum class Strides : std::uint8_t { Contiguous, Any };

  /// `name` must live for ever.
  Call(const char* name, c10::Device device, int stream_id);

  const char* name() const { return run_.name(); }
  int device() const { return run_.stream().device; }

  at::Tensor read(const at::Tensor& tensor, Strides strides = Strides::Contiguous);
  at::Tensor write(const at::Tensor& tensor, Strides strides = Strides::Contiguous);
  at::Tensor update(const at::Tensor& tensor);
  Tensors read(const Tensors& tensors, Strides strides);
  Tensors write(const Tensors& tensors, Strides strides);

  /// Replaces the work's results, which are the tensors that it writes.
  void set_result(const at::Tensor& tensor) { results_ = {tensor}; }

  /// Reports the accesses to the sanitizer, then hands the task that `make_task` gives to `runner`.
  /// Until then the call has had no effect, so it may be given up for bad input.
  Started start(
      c10::function_ref<Task()> make_task,
      c10::function_ref<std::shared_future<void>(Task)> runner);

 private:
  struct Operand {
    at::Tensor alias;
    at::Tensor flat;
    bool read;
    bool written;
  };

  at::Tensor add(const at::Tensor& tensor, Strides strides, bool read, bool written);
  void check(const at::Tensor& tensor, Strides strides) const;
  /// See `plan_call`.
  bool plan() const;

  c10::StreamGuard on_own_stream_;
  KernelRun run_;
  Tensors results_;
  Tensors tensors_;
  std::vector<Operand> operands_; // one for each of `tensors_`
};

} // namespace torchnpu_sim::hccl
