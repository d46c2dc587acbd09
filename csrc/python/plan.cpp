// The engine of a plan.

#include <torch/csrc/DynamicTypes.h>
#include <torch/csrc/utils/pybind.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "plan/contents.h"
#include "plan/executor.h"
#include "plan/guesses.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

using CountedRead = std::pair<plan::GuessRead, std::int64_t>;

struct PythonGuessRead : CountedRead {
  const driver::Origin& origin() const { return first.origin; }
};

py::object text_of(const std::string& exact) {
  return py::bytes(exact).attr("decode")("utf-8", "surrogatepass");
}

void start_planning(std::optional<std::size_t> largest_real) {
  plan::limits().numbers = largest_real.value_or(plan::limits().numbers);
  plan::start();
}

std::optional<std::size_t> threshold_from_environment() {
  const char* variable = std::getenv("_TORCHNPU_SIM_PLAN_THRESHOLD");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) {
    return std::nullopt;
  }
  std::uint32_t bytes = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), bytes);
  if (error != std::errc() || end != text.end() || bytes < 16) {
    throw py::value_error("_TORCHNPU_SIM_PLAN_THRESHOLD must be a number of bytes, from 16 to 4e9");
  }
  return bytes;
}

const char* name_of(plan::Content content) {
  return std::array{"known", "guessed", "hollow"}.at(static_cast<std::size_t>(content));
}

void bind_guess_reads(py::module_& module) {
  using Read = const PythonGuessRead&;
  const auto file = [](const driver::CallSite* site) { return text_of(site ? site->file : ""); };
  const auto line = [](const driver::CallSite* site) { return site ? site->line : 0; };
  py::class_<PythonGuessRead>(module, "GuessRead")
      .def_property_readonly("op", [](Read read) { return read.first.op; })
      .def_property_readonly("decides_shape", [](Read read) { return read.first.decides_shape; })
      .def_property_readonly("file", [=](Read read) { return file(read.origin().site); })
      .def_property_readonly("line", [=](Read read) { return line(read.origin().site); })
      .def_property_readonly("user_file", [=](Read read) { return file(read.origin().user_site); })
      .def_property_readonly("user_line", [=](Read read) { return line(read.origin().user_site); })
      .def_property_readonly("package", [](Read read) { return text_of(read.origin().package); })
      .def_property_readonly("function", [](Read read) { return text_of(read.origin().function); })
      .def_property_readonly("count", [](Read read) { return read.second; });
  module.def("guess_reads", [] {
    std::vector<PythonGuessRead> reads;
    for (CountedRead& read : plan::guess_reads()) {
      reads.push_back({std::move(read)});
    }
    return reads;
  });
}

} // namespace

void bind_plan(py::module_& module) {
  module.def("start_planning", &start_planning, py::arg("largest_real") = py::none());
  module.def("planning", &plan::planning);
  module.def("has_made_up_values", &plan::has_made_up_values);
  module.def("content_of", [](const py::object& memory) {
    return name_of(
        torch::isStorage(memory.ptr()) ? plan::content_of(torch::createStorage(memory.ptr()))
                                       : plan::content_of(memory.cast<at::Tensor>()));
  });
  module.def("plan_counters", [] {
    const plan::Counters counters = plan::counters();
    return py::dict(
        py::arg("launches") = counters.launches,
        py::arg("skipped") = counters.skipped,
        py::arg("flops") = py::int_(py::float_(counters.flops)));
  });
  bind_guess_reads(module);

  const char* variable = std::getenv("_TORCHNPU_SIM_PLAN");
  if (variable != nullptr && std::string_view(variable) == "1") {
    start_planning(threshold_from_environment());
  }
}

} // namespace torchnpu_sim::python
