#include "graph/recording.h"

#include "device/capture_errors.h"

namespace torchnpu_sim::graph {
namespace {

using driver::Driver;

// Graphs that get the same side stream are put in order by it, so the sanitizer can miss a race.
constinit std::atomic<std::size_t> recordings = 0;

} // namespace

void Inputs::take_from(StreamTask& task) {
  for (auto& [block, description, written] : task.operands) {
    std::weak_ptr<void> life = block->segment->allocator->watch(*block);
    if (known_.insert(life).second) {
      inputs_.push_back({life, block->address, std::move(description), task.name, &task.site});
    }
  }
  task.operands.clear();
}

std::vector<driver::BlockRef> Inputs::hold() const {
  std::vector<driver::BlockRef> blocks;
  blocks.reserve(inputs_.size());
  for (const Input& input : inputs_) {
    blocks.push_back(Driver::get().find_block(input.address));
    if (input.life.expired()) {
      refuse_graph_mistake(
          "NPUGraph.replay",
          "a tensor that the graph uses has been freed, so a chip would use whatever is at its "
          "address now",
          c10::str(" It is ", input.description, " of ", input.op, " at ", input.site->str()) +
              ". Keep it alive as long as the graph, and give it new values with copy_.");
    }
  }
  return blocks;
}

void Inputs::hold_living(std::vector<driver::BlockRef>& blocks) const {
  for (const Input& input : inputs_) {
    if (!input.life.expired()) {
      blocks.push_back(Driver::get().find_block(input.address));
    }
  }
}

Recording::Recording(driver::Stream origin, driver::PoolId pool)
    : pool(pool), lanes{origin}, first_side_stream_(recordings++) {
  Driver::get().allocator(device()).retain_pool(pool);
}

Recording::~Recording() {
  if (Driver::started()) { // not in a forked child
    Driver::get().allocator(device()).release_pool(pool);
  }
}

driver::Stream Recording::stream_for(std::size_t lane, driver::Stream origin) const {
  const auto turn = static_cast<int>((first_side_stream_ + lane) % driver::kStreamsPerPool);
  return lane == 0 ? origin : driver::Stream{origin.device, driver::kFirstGraphStream + turn};
}

} // namespace torchnpu_sim::graph
