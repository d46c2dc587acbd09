// What the answer of `torchnpu-sim plan` needs: the lives of blocks, and the mirror of the ranks.

#include "hccl/planning.h"

#include <fcntl.h>
#include <torch/csrc/utils/pybind.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>

#include "device/allocator.h"
#include "driver/driver.h"
#include "hccl/mirror.h"
#include "python/bindings.h"
#include "python/call_site.h"

namespace torchnpu_sim::python {
namespace {

using driver::MemoryPlan;

/// Numbers the places that allocate: the innermost file, the line, the user's line, and the node.
struct Allocators {
  using Place = std::tuple<const void*, const void*, const void*, std::string>;

  std::mutex mutex;
  std::map<Place, std::int64_t> numbers;
  std::vector<std::pair<const std::string*, driver::Origin>> places;
};

Allocators& allocating_places() {
  static auto* const instance = new Allocators;
  return *instance;
}

std::int64_t number_of_place() {
  const std::string* innermost = innermost_file();
  driver::Origin origin = driver::current_origin();
  Allocators& known = allocating_places();
  const std::scoped_lock lock(known.mutex);
  const auto [entry, is_new] = known.numbers.try_emplace(
      {innermost, origin.site, origin.user_site, origin.autograd_node}, known.places.size());
  if (is_new) {
    known.places.emplace_back(innermost, std::move(origin));
  }
  return entry->second;
}

/// Each as the innermost file and the fields of a finding.
py::list describe_places() {
  Allocators& known = allocating_places();
  std::unique_lock lock(known.mutex);
  const auto places = known.places;
  lock.unlock(); // Python may allocate from here on
  py::list rows;
  for (const auto& [innermost, origin] : places) {
    py::list fields;
    for (const std::string& field :
         driver::Finding{driver::FindingKind::OutOfMemory, "", "", origin}.fields()) {
      fields.append(py::bytes(field));
    }
    rows.append(py::make_tuple(py::bytes(innermost != nullptr ? *innermost : ""), fields));
  }
  return rows;
}

MemoryPlan& plan_of(int device) {
  MemoryPlan* plan = driver::Driver::get().allocator(device).plan();
  TORCH_CHECK(plan != nullptr, "The devices started before the plan.");
  return *plan;
}

py::dict describe_plan(int device) {
  const auto [lives, need, shortage, time] = plan_of(device).record();
  py::dict result;
  result["lives"] =
      py::bytes(reinterpret_cast<const char*>(lives.data()), lives.size() * sizeof(lives[0]));
  result["need"] = py::make_tuple(need.time, need.bytes, need.outside);
  result["shortage"] = py::none();
  if (shortage) {
    result["shortage"] =
        py::make_tuple(shortage->time, shortage->asked, shortage->allocated, shortage->reserved);
  }
  result["time"] = time;
  return result;
}

} // namespace

void bind_planning(py::module_& module) {
  module.def("plan_memory", [](std::size_t context_bytes, int buffer_mib, int peer_buffer_mib) {
    driver::Driver::plan_memory(context_bytes);
    hccl::Buffers::set_defaults(buffer_mib, peer_buffer_mib);
    set_allocation_origin_source(&number_of_place);
  });
  module.def("mark_for_plan", [](const at::Tensor& tensor, std::int64_t marks) {
    if (tensor.has_storage()) {
      mark_for_plan(tensor.storage(), marks);
    }
  });
  module.def("create_if_successful", [](const std::string& path) {
    const auto create = [](int status, void* name) { // Python's exit hooks are told no status
      if (status == 0) {
        close(creat(static_cast<const char*>(name), S_IRUSR));
      }
    };
    on_exit(create, strdup(path.c_str()));
  });
  module.def("planned_time", [](int device) { return plan_of(device).time(); });
  module.def("planned_memory", &describe_plan);
  module.def("planned_places", &describe_places);
  module.def("planned_volumes", &hccl::planned_volumes);

  using hccl::MirroredGloo;
  py::class_<MirroredGloo, c10d::Backend, c10::intrusive_ptr<MirroredGloo>>(module, "MirroredGloo")
      .def(
          py::init([](const py::object& /*store*/, int rank, int size, const py::object& /*time*/) {
            return c10::make_intrusive<MirroredGloo>(rank, size);
          }),
          py::arg("store"),
          py::arg("rank"),
          py::arg("size"),
          py::arg("timeout") = py::none())
      .def_property_readonly("options", &MirroredGloo::getBackendOptions);
}

} // namespace torchnpu_sim::python
