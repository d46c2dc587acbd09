#include "device/generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/PhiloxRNGEngine.h>

#include <cstring>
#include <map>
#include <vector>

#include "device/capture_errors.h"
#include "device/counted_errors.h"
#include "device/device.h"
#include "device/stream_queue.h"
#include "driver/stream_turn.h"

namespace torchnpu_sim {
namespace {

[[noreturn]] void throw_limit(const char* op, const char* limit) {
  count_simulator_limit(op, limit);
  C10_THROW_ERROR(NotImplementedError, c10::str(op, ": in the simulator, ", limit, "."));
}

/// A queued kernel draws only when it runs, so until then the state is not what a chip's would be.
void check_state_is_current(const char* op) {
  if (has_queued_draws() && RunningTask::current() == nullptr &&
      !driver::StreamTurn::is_this_threads()) {
    throw_limit(op, "a generator cannot be read or set while a suspended stream is yet to draw");
  }
}

void check_not_capturing(const char* op) {
  if (is_capturing()) {
    refuse_graph_mistake(op, "this cannot be called during NPU graph capture");
  }
}

// Note [Random numbers in a graph]
// A replayed kernel draws from its generator when it runs, just as an eager one does. A state that
// is read during a capture, as by a checkpoint, is therefore not known yet. A task saves it at each
// replay, and the program gets a ticket for it in place of the offset.

/// As on a chip, the state is 16 bytes: the seed, then the offset. Users store it, so keep it.
class DeviceGenerator final : public c10::GeneratorImpl {
 public:
  explicit DeviceGenerator(c10::Device device)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(std::uint64_t seed) override {
    if (!is_capturing()) {
      check_state_is_current("manual_seed");
      *state_ = {seed, 0};
    } else if (seed != state_->seed) {
      refuse_graph_mistake(
          "manual_seed",
          "NPUGeneratorImpl::set_current_seed can be called during stream capture only if new seed "
          "is the same as the original seed");
    }
  }
  std::uint64_t current_seed() const override { return state_->seed; }

  void set_offset(std::uint64_t offset) override {
    check_not_capturing("Generator.set_offset");
    check_state_is_current("Generator.set_offset");
    state_->offset = offset;
  }
  std::uint64_t get_offset() const override {
    check_not_capturing("Generator.get_offset");
    check_state_is_current("Generator.get_offset");
    return state_->offset;
  }

  std::uint64_t seed() override {
    check_not_capturing("Generator.seed");
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_->seed;
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(
        bytes.numel() == sizeof(State),
        "An npu generator's state has 16 bytes, but got ",
        bytes.numel());
    check_state_is_current("Generator.set_state");
    State state{};
    std::memcpy(&state, bytes.data(), sizeof(State));
    if (is_capturing()) {
      set_current_seed(state.seed);
      capture_assignment("Generator.set_state", state_, saved_for(state.offset));
    } else {
      *state_ = state;
    }
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    check_state_is_current("Generator.get_state");
    const State state = is_capturing() ? State{state_->seed, save_in_graph()} : *state_;
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof(State)}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state, sizeof(State));
    return bytes.getIntrusivePtr();
  }

 private:
  struct State {
    std::uint64_t seed;
    std::uint64_t offset;
  };

  DeviceGenerator* clone_impl() const override {
    check_not_capturing("Generator.clone_state");
    check_state_is_current("Generator.clone_state");
    auto* copy = new DeviceGenerator(device_);
    *copy->state_ = *state_;
    return copy;
  }

  static void capture_assignment(
      const char* name, std::shared_ptr<State> to, std::shared_ptr<State> from) {
    const auto assign = [to = std::move(to), from = std::move(from)](driver::Stream) {
      *to = *from;
    };
    submit(
        driver::selection.stream(driver::selection.device),
        std::make_shared<PlainTask>(name, StreamTask::Kind::Other, assign));
  }

  /// Returns the ticket; see Note [Random numbers in a graph].
  std::uint64_t save_in_graph() const {
    const auto saved = std::make_shared<State>(*state_);
    capture_assignment("Generator.get_state", saved, state_);
    std::erase_if(saved_, [](const auto& entry) { return entry.second.expired(); });
    saved_[last_ticket_ += 4] = saved;
    return last_ticket_;
  }

  std::shared_ptr<State> saved_for(std::uint64_t ticket) const {
    const auto entry = saved_.find(ticket);
    if (entry == saved_.end() || entry->second.expired()) {
      throw_limit(
          "Generator.set_state", "a capture can only restore a state that a capture has read");
    }
    return entry->second.lock();
  }

  const std::shared_ptr<State> state_ = std::make_shared<State>(c10::default_rng_seed_val, 0);
  mutable std::map<std::uint64_t, std::weak_ptr<State>> saved_; // by ticket
  mutable std::uint64_t last_ticket_ = std::uint64_t{1} << 62;  // beyond every real offset
};

int checked_index(c10::DeviceIndex device) {
  const int index = device < 0 ? driver::selection.device : device;
  const int count = driver::Driver::current_settings().device_count;
  TORCH_CHECK(index < count, "Invalid device npu:", index, ": this process has ", count, ".");
  return index;
}

} // namespace

const at::Generator& default_generator(c10::DeviceIndex device) {
  static const auto* const generators = [] {
    auto* all = new std::vector<at::Generator>;
    for (int index = 0; index < driver::kMaxDevices; ++index) {
      all->push_back(at::make_generator<DeviceGenerator>(npu(index)));
    }
    return all;
  }();
  return (*generators)[checked_index(device)];
}

at::Generator new_generator(c10::DeviceIndex device) {
  check_not_capturing("torch.Generator");
  return at::make_generator<DeviceGenerator>(npu(checked_index(device)));
}

at::Generator generator_for_kernel(const std::optional<at::Generator>& source, int device) {
  at::Generator generator = source.has_value() && source->defined()
                                ? *source
                                : default_generator(static_cast<c10::DeviceIndex>(device));
  TORCH_CHECK(
      generator.device().type() == kNPU || is_on(npu(device), generator.device(), "generator"),
      "Expected a 'npu' device type for generator but found '",
      generator.device().type(),
      "'");
  std::unique_lock lock(generator.mutex());
  const std::uint64_t seed = generator.current_seed();
  const std::uint64_t offset = generator.get_offset();
  generator.set_offset(offset + 4); // offsets are multiples of 4 on a chip
  lock.unlock();

  // Seeding the twister would keep 32 bits, and kernels would repeat within a long training run.
  at::Philox4_32 philox(seed, /*subsequence=*/offset);
  at::mt19937 engine;
  at::mt19937_data_pod words = engine.data();
  for (std::uint32_t& word : words.state_) {
    word = philox();
  }
  engine.set_data(words);
  at::Generator result = at::make_generator<at::CPUGeneratorImpl>();
  result.get<at::CPUGeneratorImpl>()->set_engine(engine);
  return result;
}

} // namespace torchnpu_sim
