#include "graph/recording.h"

#include "device/capture_errors.h"

namespace torchnpu_sim::graph {

using driver::Driver;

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

Recording::Recording(driver::Stream origin, driver::PoolId pool) : pool(pool), lanes{origin} {
  Driver::get().allocator(device()).retain_pool(pool);
}

Recording::~Recording() {
  if (Driver::started()) { // not in a forked child
    Driver::get().allocator(device()).release_pool(pool);
  }
}

} // namespace torchnpu_sim::graph
