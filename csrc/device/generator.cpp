#include "device/generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/PhiloxRNGEngine.h>

#include <cstring>
#include <vector>

#include "device/counted_errors.h"
#include "device/device.h"

namespace torchnpu_sim {
namespace {

/// As on a chip, the state is 16 bytes: the seed, then the offset. Users store it, so keep it.
class DeviceGenerator final : public c10::GeneratorImpl {
 public:
  explicit DeviceGenerator(c10::Device device)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(std::uint64_t seed) override { state_ = {seed, 0}; }
  std::uint64_t current_seed() const override { return state_.seed; }
  void set_offset(std::uint64_t offset) override { state_.offset = offset; }
  std::uint64_t get_offset() const override { return state_.offset; }

  std::uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    TORCH_CHECK(
        state.numel() == sizeof(State),
        "An npu generator's state has 16 bytes, but got ",
        state.numel());
    std::memcpy(&state_, state.data(), sizeof(State));
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase state = at::detail::empty_cpu({sizeof(State)}, at::kByte);
    std::memcpy(state.mutable_data_ptr(), &state_, sizeof(State));
    return state.getIntrusivePtr();
  }

 private:
  struct State {
    std::uint64_t seed;
    std::uint64_t offset;
  };

  DeviceGenerator* clone_impl() const override {
    auto* copy = new DeviceGenerator(device_);
    copy->state_ = state_;
    return copy;
  }

  State state_{c10::default_rng_seed_val, 0};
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
