// The chip's rules.

#include "driver/findings.h"
#include "python/bindings.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim::python {

void bind_rules(py::module_& module) {
  module.def("jit_compile", &jit_compile);
  module.def("set_jit_compile", &set_jit_compile);
  module.def("check_supported", &check_supported);
  module.def(
      "call_without_rules",
      [](const py::function& function, const py::args& args, const py::kwargs& kwargs) {
        const driver::SuspendRules suspended;
        return function(*args, **kwargs);
      });
}

} // namespace torchnpu_sim::python
