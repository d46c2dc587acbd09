// What assert_parity needs beside the operators.

#include <torch/csrc/jit/python/pybind_utils.h>

#include "device/poison.h"
#include "launch/half/accumulation.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

/// The results of an operator on CPU tensors, accumulated as the device would. None where the
/// device would use the CPU's own kernel.
py::object accumulate_as_device(
    const std::string& name,
    const std::string& overload,
    const py::args& args,
    const py::kwargs& kwargs) {
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload.c_str());
  const OperatorPlan& plan = plan_of(op, Route::Aliased, TensorKind::Dense);
  if (plan.widening == OperatorPlan::Widening::None) {
    return py::none();
  }
  Stack stack = torch::jit::createStackForSchema(op.schema(), args, kwargs, std::nullopt);
  return accumulate_in_float32(op, plan, stack)
             ? torch::jit::createPyObjectForStack(std::move(stack))
             : py::none();
}

} // namespace

void bind_parity(py::module_& module) {
  module.def("accumulate_as_device", &accumulate_as_device);
  module.def(
      "call_exposing_uninitialised",
      [](const py::function& function, const py::args& args, const py::kwargs& kwargs) {
        const ExposeUninitialised exposed;
        return function(*args, **kwargs);
      });
}

} // namespace torchnpu_sim::python
