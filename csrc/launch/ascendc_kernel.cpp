// Takes a `<<<>>>` launch through the pipeline, as a call of an operator that holds the grid.

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/ScopeExit.h>

#include "ascendc/host.h"
#include "device/stream_queue.h"
#include "device/synchronize.h"
#include "launch/kept_tensors.h"
#include "launch/kernel_run.h"
#include "launch/pipeline.h"

namespace torchnpu_sim {
namespace {

struct GridCapsule : torch::CustomClassHolder {
  explicit GridCapsule(std::shared_ptr<const ascendc::Grid> grid) : grid(std::move(grid)) {}

  std::shared_ptr<const ascendc::Grid> grid;
};

const ascendc::Grid& grid_of(const Call& call) {
  return *static_cast<GridCapsule&>(*call.arguments[0].toCapsule()).grid;
}

class AscendcKernel final : public Kernel {
 public:
  AscendcKernel() : Kernel(Route::Handwritten, TensorKind::Dense) {}

  std::string_view name_of(const Call& call) const override { return grid_of(call).name; }
  std::vector<driver::Address> addresses_in(const Call& call) const override {
    return grid_of(call).pointers;
  }

  Stack compute(const Call& call) const override {
    const ascendc::Grid& grid = grid_of(call);
    const int device = call.stream().device;
    KernelRun run(grid.name, device);
    const ascendc::Outcome outcome = ascendc::execute(grid, device);
    outcome.publish(grid.name);
    for (const auto& [block, region, writes] : outcome.uses) {
      run.note(*block, region, writes ? Use::Write : Use::Read);
    }
    return {};
  }
};

} // namespace

// It has no kernel in the dispatcher, so only `launch` can call it.
TORCH_LIBRARY_FRAGMENT(torchnpu_sim, library) {
  library.def("_launch(Capsule grid, Device device) -> ()");
}

void ascendc::launch(std::shared_ptr<const Grid> grid) {
  static const c10::OperatorHandle op =
      c10::Dispatcher::singleton().findSchemaOrThrow("torchnpu_sim::_launch", "");
  static const auto* const kernel = new AscendcKernel;
  check_launch(*grid);
  const driver::Stream stream = stream_of(grid->placement.stream);
  const std::array arguments{
      c10::IValue::make_capsule(c10::make_intrusive<GridCapsule>(std::move(grid))),
      c10::IValue(npu(stream.device))};
  int& selected = driver::selection.streams[stream.device];
  const auto restore = c10::make_scope_exit(
      [&selected, outer = std::exchange(selected, stream.id)] { selected = outer; });
  kernel->run(op, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), arguments);
}

void ascendc::move_bytes(
    const char* name,
    driver::Stream stream,
    std::initializer_list<const void*> pointers,
    std::function<void()> move) {
  if (!defers(stream)) {
    move();
    return;
  }
  auto task = std::make_shared<PlainTask>(
      name, StreamTask::Kind::Kernel, [move = std::move(move)](driver::Stream) { move(); });
  KeptTensors kept(*task);
  for (const void* pointer : pointers) {
    kept.keep(reinterpret_cast<driver::Address>(pointer));
  }
  submit(stream, std::move(task));
}

void ascendc::check_host_may_move_bytes(const char* name) {
  check_blocking_copy(name);
}

void ascendc::host_waits_for(driver::Stream stream) {
  wait_for_stream(stream);
}

void ascendc::host_waits_for_device(int device) {
  wait_for_device(device);
}

} // namespace torchnpu_sim
