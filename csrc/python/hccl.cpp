#include <torch/csrc/utils/pybind.h>

#include "hccl/process_group.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {

void bind_hccl(py::module_& module) {
  using hccl::ProcessGroupHCCL;
  py::class_<ProcessGroupHCCL, c10d::Backend, c10::intrusive_ptr<ProcessGroupHCCL>>(
      module, "ProcessGroupHCCL", "The hccl backend, over a ProcessGroupGloo of the same ranks.")
      .def(
          py::init([](const c10::intrusive_ptr<c10d::Backend>& gloo) {
            return c10::make_intrusive<ProcessGroupHCCL>(gloo);
          }),
          py::arg("gloo").none(false));
}

} // namespace torchnpu_sim::python
