#include <ATen/Parallel.h>
#include <unistd.h>

#include <exception>
#include <optional>

#include "aten/autocast.h"
#include "aten/routes.h"
#include "driver/stream_turn.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

/// Before 3.14, Python ends a daemon thread at exit by unwinding it when it next wants the GIL.
/// That aborts the process if the thread is inside an operator, so it is parked instead.
void park_daemon_threads_at_exit() {
  static const std::terminate_handler previous = std::get_terminate();
  std::set_terminate([] {
    const bool is_being_ended =
        Py_IsInitialized() == 0 && gettid() != getpid() && !std::current_exception();
    if (!is_being_ended) {
      previous();
    }
    for (;;) {
      pause();
    }
  });
}

/// The thread that has the stream's turn may need the GIL. It may also be a daemon thread that has
/// been parked, or a kernel that is waiting for this worker of its own parallel loop.
void wait_for_turn(std::unique_lock<std::mutex>& lock) {
  if (Py_IsInitialized() == 0 || at::in_parallel_region()) {
    return;
  }
  std::optional<py::gil_scoped_release> unlocked;
  if (PyGILState_Check() != 0) {
    unlocked.emplace();
  }
  lock.lock();
}

} // namespace

PYBIND11_MODULE(_C, module) {
  park_daemon_threads_at_exit();
  driver::StreamTurn::wait_with(&wait_for_turn);
  register_routes();
  register_autocast();
  bind_aclnn(module);
  bind_driver(module);
  bind_departures(module);
  bind_findings(module);
  bind_formats(module);
  bind_graphs(module);
  bind_hccl(module);
  bind_memory(module);
  bind_parity(module);
  bind_plan(module);
  bind_planning(module);
  bind_reference(module);
  bind_rules(module);
  bind_tensor_lists(module);
  bind_triton(module);
}

} // namespace torchnpu_sim::python
