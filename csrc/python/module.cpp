#include <ATen/Parallel.h>
#include <ATen/core/Generator.h>
#include <torch/csrc/Generator.h>
#include <unistd.h>

#include <exception>

#include "aten/autocast.h"
#include "aten/routes.h"
#include "device/generator.h"
#include "driver/driver.h"
#include "driver/stream_turn.h"
#include "python/bindings.h"
#include "python/call_site.h"

namespace torchnpu_sim::python {
namespace {

using driver::Chip;
using driver::Driver;
using driver::Family;
using driver::Settings;

void bind_chips(py::module_& module) {
  py::class_<Family>(module, "Family")
      .def_readonly("name", &Family::name)
      .def_readonly("product", &Family::product)
      .def_readonly("limited", &Family::limited)
      .def_readonly("bfloat16", &Family::bfloat16)
      .def_readonly("jit_compile", &Family::jit_compile)
      .def_readonly("fused_attention", &Family::fused_attention)
      .def_readonly("attention_dropout_mask", &Family::attention_dropout_mask)
      .def_readonly("nz_kernels", &Family::nz_kernels)
      .def_readonly("aclnn_only", &Family::aclnn_only)
      .def_readonly("saturates", &Family::saturates)
      .def_readonly("wide_reductions", &Family::wide_reductions);
  py::class_<Chip>(module, "Chip")
      .def_readonly("name", &Chip::name)
      .def_readonly("family", &Chip::family)
      .def_readonly("soc_version", &Chip::soc_version)
      .def_readonly("cube_cores", &Chip::cube_cores)
      .def_readonly("vector_cores", &Chip::vector_cores)
      .def_readonly("l2_bytes", &Chip::l2_bytes)
      .def_readonly("memory_bytes", &Chip::memory_bytes);
  module.def("chips", [] {
    return std::vector<Chip>(driver::all_chips().begin(), driver::all_chips().end());
  });
}

void bind_driver(py::module_& module) {
  py::class_<Settings>(module, "Settings")
      .def_readonly("chip", &Settings::chip)
      .def_readonly("device_count", &Settings::device_count)
      .def_readonly("memory_bytes", &Settings::memory_bytes)
      .def_readonly("strict", &Settings::strict)
      .def_readonly("sanitize", &Settings::sanitize)
      .def_readonly("warn", &Settings::warn);
  module.def("settings", &Driver::current_settings);
  module.def("start", [] { Driver::get(); });
  module.def("started", &Driver::started);
  module.def("in_bad_fork", &driver::in_bad_fork);
  module.def("default_generator", [](c10::DeviceIndex device) {
    return py::reinterpret_steal<py::object>(THPGenerator_Wrap(default_generator(device)));
  });
}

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
  bind_chips(module);
  bind_departures(module);
  bind_driver(module);
  bind_findings(module);
  bind_formats(module);
  bind_hccl(module);
  bind_memory(module);
  bind_parity(module);
  bind_rules(module);
  bind_tensor_lists(module);
  module.def("locate_calls_outside", &locate_calls_outside);
}

} // namespace torchnpu_sim::python
