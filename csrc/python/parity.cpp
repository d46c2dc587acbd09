// What assert_parity needs beside the operators.

#include <torch/csrc/jit/python/pybind_utils.h>

#include "device/poison.h"
#include "launch/chip/chip_kernel.h"
#include "launch/half/accumulation.h"
#include "launch/pipeline.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

/// Computes a call on CPU tensors with the device's arithmetic.
class DeviceArithmetic final : public Kernel {
 public:
  DeviceArithmetic() : Kernel(Route::Aliased, TensorKind::Dense) {}

  static bool differs(const OperatorPlan& plan) {
    using facts::Trait;
    return plan.widening != OperatorPlan::Widening::None || plan.traits.has(Trait::RoundsOnce) ||
           plan.traits.has(Trait::RoundsOnceWithAlpha) || plan.traits.has(Trait::Float32Statistics);
  }

  Stack compute(const Call& call) const override {
    Stack results = call.arguments.vec();
    call_with_departures(call, results, [&](Stack& stack) {
      if (call.plan.widening == OperatorPlan::Widening::None ||
          !accumulate_in_float32(call.op, call.plan, stack)) {
        call.op.redispatchBoxed(call.keys, &stack);
      }
    });
    return results;
  }
};

/// The results of an operator on CPU tensors, rounded as the device would. NotImplemented where
/// the device would use the CPU's own kernel.
py::object accumulate_as_device(
    const std::string& name,
    const std::string& overload,
    const py::args& args,
    const py::kwargs& kwargs) {
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload.c_str());
  const OperatorPlan& plan = plan_of(op, Route::Aliased, TensorKind::Dense);
  if (!DeviceArithmetic::differs(plan)) {
    return py::reinterpret_borrow<py::object>(Py_NotImplemented);
  }
  const torch::jit::ToIValueAllowNumbersAsTensors numbers_too(true);
  const Stack arguments = torch::jit::createStackForSchema(op.schema(), args, kwargs, std::nullopt);
  const DeviceArithmetic kernel;
  Call call{op, plan, kernel, c10::DispatchKeySet(c10::DispatchKey::CPU), arguments};
  for (const c10::IValue& value : arguments) {
    for_each_tensor(value, [&](const at::Tensor& tensor) {
      if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
        call.operands.add(tensor);
      }
    });
  }
  return torch::jit::createPyObjectForStack(kernel.compute(call));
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
