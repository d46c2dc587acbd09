// What the report is made of.

#include "driver/findings.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "driver/driver.h"
#include "driver/roll_call.h"
#include "python/bindings.h"
#include "python/call_site.h"

namespace torchnpu_sim::python {
namespace {

using driver::FindingKindInfo;
using driver::kFindingKinds;
using driver::RollCall;

py::list read_findings(driver::Reader reader, bool clear) {
  py::list rows;
  for (const auto& [finding, count] : driver::findings(reader, clear)) {
    py::list fields;
    for (const std::string& field : finding.fields()) {
      fields.append(py::bytes(field));
    }
    rows.append(py::make_tuple(fields, count));
  }
  return rows;
}

py::list all_peaks() {
  py::list rows;
  for (const driver::Peaks* peaks : driver::Driver::get().peaks()) {
    rows.append(
        py::make_tuple(
            peaks->device,
            peaks->chip->name,
            peaks->capacity,
            peaks->allocated.bytes(),
            peaks->reserved.bytes()));
  }
  return rows;
}

void record_named_finding(std::string_view kind, std::string_view op, std::string_view detail) {
  const auto index =
      std::ranges::find(kFindingKinds, kind, &FindingKindInfo::name) - kFindingKinds.begin();
  TORCH_CHECK_VALUE(index < std::ssize(kFindingKinds), "Unknown kind of finding: ", kind);
  driver::record_finding(static_cast<driver::FindingKind>(index), op, detail);
}

std::unique_ptr<RollCall> start_roll_call() {
  try {
    return std::make_unique<RollCall>();
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, error.what());
    throw py::error_already_set();
  }
}

/// Turns an exit status of 0 into 1. Python's own exit hooks can neither see nor set the status.
void fail_at_exit() {
  const auto hook = [](int status, void* /*argument*/) {
    if (status == EXIT_SUCCESS) {
      std::fflush(nullptr);
      std::_Exit(EXIT_FAILURE);
    }
  };
  on_exit(hook, nullptr);
}

} // namespace

void bind_findings(py::module_& module) {
  py::class_<FindingKindInfo>(module, "FindingKind")
      .def_readonly("name", &FindingKindInfo::name)
      .def_readonly("heading", &FindingKindInfo::heading)
      .def_readonly("always_checked", &FindingKindInfo::always_checked);
  module.def("finding_kinds", [] { return kFindingKinds; });
  module.def("findings", [](bool clear) { return read_findings(driver::Reader::Program, clear); });
  module.def("take_test_findings", [] { return read_findings(driver::Reader::TestRunner, true); });
  module.def("peaks", &all_peaks);
  module.def("locate_calls", &locate_calls);
  module.def("record_finding", &record_named_finding);

  py::class_<RollCall>(module, "RollCall")
      .def(py::init(&start_roll_call))
      .def_property_readonly("ticket", &RollCall::ticket)
      .def_property_readonly("processes", &RollCall::processes)
      .def_property_readonly("error", &RollCall::error);
  module.def("fail_at_exit", &fail_at_exit);
}

} // namespace torchnpu_sim::python
