// Takes a Triton launch through the pipeline, as a call of an operator that holds the program.

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>
#include <pybind11/numpy.h>
#include <torch/csrc/utils/pybind.h>

#include <set>
#include <string>

#include "launch/pipeline.h"
#include "python/bindings.h"
#include "python/lane_memory.h"

namespace torchnpu_sim::python {
namespace {

/// `run(memory, addresses)` runs the whole grid. It holds no tensor, so that a graph may keep it.
struct TritonProgram : torch::CustomClassHolder {
  TritonProgram(const std::string& name, py::function run)
      : run(shared_without_gil(std::move(run))) {
    static auto* const names = new std::set<std::string>; // guarded by the GIL
    this->name = names->insert(name).first->c_str();
  }

  const char* name;
  std::shared_ptr<py::function> run;
};

const TritonProgram& program_of(const Call& call) {
  return static_cast<TritonProgram&>(*call.arguments[0].toCapsule());
}

class TritonKernel final : public Kernel {
 public:
  TritonKernel() : Kernel(Route::Handwritten, TensorKind::Dense) {}

  std::string_view name_of(const Call& call) const override { return program_of(call).name; }

  Stack compute(const Call& call) const override {
    const TritonProgram& program = program_of(call);
    KernelRun run(program.name, call.stream().device);
    const auto memory = std::make_shared<LaneMemory>(run); // a traceback may keep it
    const auto close = c10::make_scope_exit([&] { memory->close(); });
    std::vector<driver::Address> addresses;
    for_each_tensor(call.arguments[1], [&](const at::Tensor& tensor) {
      memory->add_argument(tensor);
      addresses.push_back(reinterpret_cast<driver::Address>(tensor.const_data_ptr()));
    });
    {
      const py::gil_scoped_acquire gil;
      (*program.run)(memory, addresses);
    }
    memory->report_accesses();
    return {};
  }
};

void launch_triton(
    const std::string& name, py::function run, const std::vector<at::Tensor>& pointers) {
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("torchnpu_sim::_triton_launch", "");
  static const auto* const kernel = new TritonKernel;
  const std::array arguments{
      c10::IValue::make_capsule(c10::make_intrusive<TritonProgram>(name, std::move(run))),
      c10::IValue(pointers),
      c10::IValue(npu(index_of(c10::Device(kNPU))))};
  const py::gil_scoped_release unlocked; // as for any operator
  kernel->run(op, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), arguments);
}

template <class T>
using Flat = py::array_t<T, py::array::c_style>;

LaneMemory::Addresses lanes_of(const Flat<driver::Address>& addresses) {
  return {addresses.data(), static_cast<std::size_t>(addresses.size())};
}

} // namespace

// It has no kernel in the dispatcher, so only `launch_triton` can call it.
TORCH_LIBRARY_FRAGMENT(torchnpu_sim, library) {
  library.def("_triton_launch(Capsule program, Tensor[] pointers, Device device) -> ()");
}

void bind_triton(py::module_& module) {
  using Addresses = const Flat<driver::Address>&;
  using Bytes = Flat<std::uint8_t>;
  py::class_<LaneMemory, std::shared_ptr<LaneMemory>>(module, "LaneMemory")
      .def("reach_every_allocation", &LaneMemory::reach_every_allocation)
      .def(
          "load",
          [](LaneMemory& memory, Addresses addresses, Bytes values) {
            const std::span bytes(values.mutable_data(), values.size());
            return memory.load(lanes_of(addresses), std::as_writable_bytes(bytes));
          },
          py::arg("addresses"),
          py::arg("values").noconvert())
      .def("store", [](LaneMemory& memory, Addresses addresses, const Bytes& values) {
        const std::span bytes(values.data(), values.size());
        return memory.store(lanes_of(addresses), std::as_bytes(bytes));
      });
  module.def("launch_triton", &launch_triton);
}

} // namespace torchnpu_sim::python
