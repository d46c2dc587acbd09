#include <pybind11/chrono.h>
#include <torch/csrc/utils/pybind.h>

#include "hccl/process_group.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

using hccl::GroupOptions;
using hccl::ProcessGroupHCCL;

c10::intrusive_ptr<ProcessGroupHCCL> connect_group(
    const py::object& store, int rank, int size, const c10::intrusive_ptr<GroupOptions>& options) {
  // Gloo's Python constructor is the one that reads GLOO_SOCKET_IFNAME.
  const py::object gloo = py::module_::import("torch.distributed")
                              .attr("ProcessGroupGloo")(store, rank, size, options->timeout);
  return c10::make_intrusive<ProcessGroupHCCL>(
      gloo.cast<c10::intrusive_ptr<c10d::Backend>>(), options);
}

} // namespace

void bind_hccl(py::module_& module) {
  py::class_<ProcessGroupHCCL, c10d::Backend, c10::intrusive_ptr<ProcessGroupHCCL>> group(
      module, "ProcessGroupHCCL", "The hccl backend, over a ProcessGroupGloo of the same ranks.");

  py::class_<GroupOptions, c10d::Backend::Options, c10::intrusive_ptr<GroupOptions>>(
      group, "Options")
      .def(py::init<>())
      .def_readwrite("hccl_config", &GroupOptions::hccl_config)
      .def_readwrite("op_timeout", &GroupOptions::op_timeout)
      .def_readwrite("is_high_priority_stream", &GroupOptions::is_high_priority_stream)
      .def_readwrite("global_ranks_in_group", &GroupOptions::global_ranks_in_group)
      .def_readwrite("group_id", &GroupOptions::group_id);

  group
      .def(
          py::init(&connect_group),
          py::arg("store"),
          py::arg("rank"),
          py::arg("size"),
          py::arg("options").none(false),
          py::pos_only())
      .def(
          py::init([](const py::object& store, int rank, int size, std::chrono::milliseconds time) {
            const auto options = c10::make_intrusive<GroupOptions>();
            options->timeout = time;
            return connect_group(store, rank, size, options);
          }),
          py::arg("store"),
          py::arg("rank"),
          py::arg("size"),
          py::arg("timeout") = kBackendDefaultTimeout)
      .def_property_readonly("options", &ProcessGroupHCCL::options)
      .def(
          "get_hccl_comm_name",
          // As in torch_npu, the rank does not change the name, and more positions are ignored.
          [](ProcessGroupHCCL& self, int rank, const py::args& /*ignored*/, bool init_comm) {
            TORCH_CHECK(rank >= 0, "hccl: invalid rank ", rank);
            return self.communicator_name(init_comm);
          },
          py::arg("rank"),
          py::pos_only(),
          py::arg("init_comm") = true);
}

} // namespace torchnpu_sim::python
