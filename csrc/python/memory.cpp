// What torch.accelerator does not already tell about memory.

#include <torch/csrc/utils/pybind.h>

#include <array>

#include "device/allocator.h"
#include "driver/driver.h"
#include "python/bindings.h"
#include "python/call_site.h"

namespace torchnpu_sim::python {
namespace {

using namespace py::literals;
using driver::BlockState;
using driver::Driver;

py::list frames_of(const std::shared_ptr<void>& context) {
  py::list frames;
  if (context != nullptr) {
    for (const auto& [file, line, function] : *static_cast<std::vector<Frame>*>(context.get())) {
      frames.append(py::dict("filename"_a = file, "line"_a = line, "name"_a = function));
    }
  }
  return frames;
}

const char* name_of(BlockState state) {
  if (state == BlockState::Allocated) {
    return "active_allocated";
  }
  return state == BlockState::Held ? "active_pending_free" : "inactive";
}

// The keys of these two are those that PyTorch's memory viewer reads.
py::list segments_of(int device) {
  py::list segments;
  for (const driver::SegmentSnapshot& segment : Driver::get().allocator(device).snapshot()) {
    py::list blocks;
    std::size_t allocated = 0;
    std::size_t active = 0;
    std::size_t requested = 0;
    for (const driver::BlockSnapshot& block : segment.blocks) {
      allocated += block.state == BlockState::Allocated ? block.size : 0;
      active += block.state != BlockState::Free ? block.size : 0;
      requested += block.requested;
      blocks.append(
          py::dict(
              "address"_a = block.address,
              "size"_a = block.size,
              "requested_size"_a = block.requested,
              "state"_a = name_of(block.state),
              "frames"_a = frames_of(block.context)));
    }
    segments.append(
        py::dict(
            "device"_a = device,
            "address"_a = segment.address,
            "total_size"_a = segment.size,
            "allocated_size"_a = allocated,
            "active_size"_a = active,
            "requested_size"_a = requested,
            "stream"_a = segment.stream.id,
            "segment_type"_a = segment.small ? "small" : "large",
            "segment_pool_id"_a = segment.pool,
            "is_expandable"_a = segment.expandable,
            "frames"_a = py::list(),
            "blocks"_a = blocks));
  }
  return segments;
}

py::list history_of(int device) {
  using Action = driver::MemoryEvent::Action;
  constexpr std::array kNames{
      "alloc",
      "free_requested",
      "free_completed",
      "segment_alloc",
      "segment_free",
      "segment_map",
      "segment_unmap",
      "oom"};
  py::list entries;
  for (const driver::MemoryEvent& event : Driver::get().allocator(device).history()) {
    entries.append(
        py::dict(
            "action"_a = kNames.at(static_cast<std::size_t>(event.action)),
            py::arg(event.action == Action::OutOfMemory ? "device_free" : "addr") = event.address,
            "size"_a = event.size,
            "stream"_a = event.stream,
            "time_us"_a = event.time_us,
            "frames"_a = frames_of(event.context)));
  }
  return entries;
}

} // namespace

void bind_memory(py::module_& module) {
  module.def("set_memory_fraction", [](int device, double fraction) {
    Driver::get().allocator(device).set_memory_fraction(fraction);
  });
  module.def("configure_allocators", [](std::string_view text, bool through_npu) {
    using Setter = driver::AllocatorConfig::Setter;
    Driver::configure_allocators(text, through_npu ? Setter::Npu : Setter::Torch);
  });
  module.def("driver_counters", [](int device) {
    const driver::MemoryStats stats = Driver::get().allocator(device).stats();
    return py::dict(
        "num_device_alloc"_a = stats.num_device_alloc,
        "num_device_free"_a = stats.num_device_free,
        "num_sync_all_streams"_a = stats.num_sync_all_streams,
        "num_oom_rejections"_a = 0); // counts early refusals, an option that is not simulated
  });
  module.def("record_memory_history", [](std::size_t max_events, bool stacks) {
    for (int device = 0; device < Driver::get().settings().device_count; ++device) {
      Driver::get().allocator(device).record_history(max_events);
    }
    set_allocation_context_source(stacks ? &gather_stack : nullptr);
  });
  module.def("memory_segments", &segments_of);
  module.def("memory_history", &history_of);
  // torch binds this only in its builds for CUDA.
  module.def("forbid_access", [](const at::Storage& storage, const std::string& message) {
    storage.unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(message);
  });
}

} // namespace torchnpu_sim::python
