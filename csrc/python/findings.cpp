// What the report is made of.

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>

#include "driver/findings.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

constexpr std::array kKindNames{"fallback", "refusal", "demotion", "synchronization", "race"};

py::list all_findings() {
  py::list rows;
  for (const auto& [kind, op, detail, site, count] : driver::findings()) {
    rows.append(
        py::make_tuple(
            kKindNames.at(static_cast<std::size_t>(kind)),
            op,
            detail,
            site->file,
            site->line,
            count));
  }
  return rows;
}

} // namespace

void bind_findings(py::module_& module) {
  module.def("findings", &all_findings);
  module.def("clear_findings", &driver::clear_findings);
  module.def(
      "record_finding", [](std::string_view kind, std::string_view op, std::string_view detail) {
        const auto index = std::ranges::find(kKindNames, kind) - kKindNames.begin();
        TORCH_CHECK_VALUE(index < std::ssize(kKindNames), "Unknown kind of finding: ", kind);
        driver::record_finding(static_cast<driver::FindingKind>(index), op, detail);
      });
}

} // namespace torchnpu_sim::python
