// What fake tensors must know of Note [Departures].

#include "aten/routes.h"
#include "launch/chip/chip_kernel.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

using facts::Trait;

struct Departures {
  bool is_one_kernel;
  bool has_contiguous_results;
  bool gives_int32_indices;
  std::vector<std::size_t> int32_arguments;
  bool mixes_floats;
  bool broadcasts_batch;
  bool takes_integers;
  bool drops_keepdim;
  bool ignores_memory_format;
};

Departures departures_of(const std::string& name, const std::string& overload) {
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload.c_str());
  const OperatorPlan& plan = plan_of(op, dense_route_of(op), TensorKind::Dense);
  std::vector<std::size_t> int32_arguments;
  for (std::size_t i = 0; i < plan.arguments.size(); ++i) {
    if (facts::has(op.operator_name(), Trait::TakesInt32, plan.arguments[i].name)) {
      int32_arguments.push_back(i);
    }
  }
  return {
      .is_one_kernel = plan.is_one_kernel(),
      .has_contiguous_results = plan.result_layout != OperatorPlan::ResultLayout::Torchs,
      .gives_int32_indices = gives_int32_indices(op.operator_name()),
      .int32_arguments = int32_arguments,
      .mixes_floats = plan.traits.has(Trait::MixesFloats),
      .broadcasts_batch = plan.traits.has(Trait::BroadcastsBatch),
      .takes_integers = plan.traits.has(Trait::TakesIntegers),
      .drops_keepdim = plan.traits.has(Trait::DropsKeepdim),
      .ignores_memory_format = plan.traits.has(Trait::IgnoresMemoryFormat),
  };
}

} // namespace

void bind_departures(py::module_& module) {
  py::class_<Departures>(module, "Departures")
      .def(py::init(&departures_of))
      .def_readonly("is_one_kernel", &Departures::is_one_kernel)
      .def_readonly("has_contiguous_results", &Departures::has_contiguous_results)
      .def_readonly("gives_int32_indices", &Departures::gives_int32_indices)
      .def_readonly("int32_arguments", &Departures::int32_arguments)
      .def_readonly("mixes_floats", &Departures::mixes_floats)
      .def_readonly("broadcasts_batch", &Departures::broadcasts_batch)
      .def_readonly("takes_integers", &Departures::takes_integers)
      .def_readonly("drops_keepdim", &Departures::drops_keepdim)
      .def_readonly("ignores_memory_format", &Departures::ignores_memory_format);
}

} // namespace torchnpu_sim::python
