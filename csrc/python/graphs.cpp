// What graphs need beyond torch's own interface.

#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "device/device.h"
#include "device/stream_queue.h"
#include "graph/external_event.h"
#include "graph/task_group.h"
#include "launch/kept_tensors.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

using graph::ExternalEvent;
using graph::TaskGroupHandle;

bool has_other_threads() {
  const py::gil_scoped_acquire gil;
  return py::module_::import("threading").attr("active_count")().cast<int>() > 1;
}

void block_without_gil(c10::function_ref<void()> waiting) {
  std::optional<py::gil_scoped_release> unlocked;
  if (PyGILState_Check() != 0) {
    unlocked.emplace();
  }
  waiting();
}

constexpr HostThreads kPythonsThreads{&has_other_threads, &block_without_gil};

/// Any of these may resume a stream, and so run kernels.
template <void (ExternalEvent::*Method)(driver::Stream)>
auto on_stream() {
  return torch::wrap_pybind_function_no_gil(
      +[](ExternalEvent& event, const c10::Stream& stream) { (event.*Method)(from_c10(stream)); });
}

} // namespace

void bind_graphs(py::module_& module) {
  set_host_threads(&kPythonsThreads);
  module.def("is_capturing", [] { return is_capturing(); });
  module.def("weak_alias", torch::wrap_pybind_function(&weak_alias));

  py::class_<ExternalEvent>(module, "ExternalEvent")
      .def(py::init())
      .def("record", on_stream<&ExternalEvent::record>())
      .def("wait", on_stream<&ExternalEvent::wait>())
      .def("reset", on_stream<&ExternalEvent::reset>());

  py::class_<TaskGroupHandle>(module, "TaskGroupHandle").def(py::init());
  module.def("begin_task_group", torch::wrap_pybind_function(+[](const c10::Stream& stream) {
               graph::begin_task_group(from_c10(stream));
             }));
  module.def("end_task_group", torch::wrap_pybind_function(+[](const c10::Stream& stream) {
               return graph::end_task_group(from_c10(stream));
             }));
  module.def(
      "begin_task_update",
      torch::wrap_pybind_function(+[](const c10::Stream& stream, const TaskGroupHandle& handle) {
        graph::begin_task_update(from_c10(stream), handle);
      }));
  module.def("end_task_update", torch::wrap_pybind_function(+[](const c10::Stream& stream) {
               graph::end_task_update(from_c10(stream));
             }));
}

} // namespace torchnpu_sim::python
