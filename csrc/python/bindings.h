// torchnpu_sim._C, by subject. Keep torchnpu_sim/_C.pyi in step.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace torchnpu_sim::python {

namespace py = pybind11;

/// For a holder that may copy or drop a function without the GIL, or after Python has ended.
inline std::shared_ptr<py::function> shared_without_gil(py::function function) {
  return {new py::function(std::move(function)), [](const py::function* held) {
            if (Py_IsInitialized() != 0) {
              const py::gil_scoped_acquire gil;
              delete held;
            }
          }};
}

void bind_aclnn(py::module_& module);
void bind_departures(py::module_& module);
void bind_driver(py::module_& module);
void bind_findings(py::module_& module);
void bind_formats(py::module_& module);
void bind_graphs(py::module_& module);
void bind_hccl(py::module_& module);
void bind_memory(py::module_& module);
void bind_parity(py::module_& module);
void bind_plan(py::module_& module);
void bind_planning(py::module_& module);
void bind_reference(py::module_& module);
void bind_rules(py::module_& module);
void bind_tensor_lists(py::module_& module);
void bind_triton(py::module_& module);

} // namespace torchnpu_sim::python
