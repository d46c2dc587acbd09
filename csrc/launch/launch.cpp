#include <torchnpu_sim/launch.h>

#include <ATen/ops/empty.h>

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "device/allocator.h"
#include "device/counted_errors.h"
#include "device/device.h"
#include "device/generator.h"
#include "device/stream_queue.h"
#include "driver/planning.h"
#include "driver/stream_turn.h"
#include "launch/kept_tensors.h"
#include "launch/kernel_run.h"
#include "launch/launch_watcher.h"
#include "launch/span_overrun.h"
#include "rules/chip_rules.h"

namespace torchnpu_sim {
namespace {

/// A copy of `name` that lives for ever.
const char* interned(std::string_view name) {
  static auto* const names = new std::set<std::string, std::less<>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto known = names->find(name);
  return (known != names->end() ? known : names->emplace(name).first)->c_str();
}

} // namespace

struct Launch::State {
  driver::StreamTurn turn; // for a Launch outside any operator
  KernelRun run;
  std::vector<driver::BlockRef> pins; // so that no other thread frees what the kernel uses

  std::vector<at::Tensor> aliased; // callers may pass temporaries

  State(std::string_view name, c10::Device device)
      : turn(driver::selection.stream(index_of(device))), run(interned(name), index_of(device)) {}

  void check_operand(const at::Tensor& tensor) const {
    TORCH_CHECK(tensor.defined(), run.name(), ": got an undefined tensor");
    const c10::Device device = npu(run.stream().device);
    TORCH_CHECK(
        is_on(device, tensor.device(), run.name()),
        run.name(),
        ": expected a tensor on ",
        device,
        ", but got one on ",
        tensor.device());
    Operands operands;
    operands.add(tensor);
    check_kernel_limits(run.name(), operands);
  }

  std::span<std::byte> pin(driver::BlockRef block, driver::Address address, std::size_t nbytes) {
    const std::span<std::byte> bytes = block->translate(address, nbytes);
    pins.push_back(std::move(block));
    return bytes;
  }

  std::span<std::byte> bytes_at(driver::Address address, std::size_t nbytes, Use use) {
    if (nbytes == 0) {
      return {};
    }
    driver::BlockRef block = block_at(address);
    const int owner = block->segment->stream.device;
    TORCH_CHECK(
        owner == run.stream().device,
        run.name(),
        ": runs on ",
        npu(run.stream().device),
        ", but got an address on ",
        npu(owner));
    TORCH_CHECK(
        nbytes <= block->requested - (address - block->address),
        run.name(),
        ": an access of ",
        nbytes,
        " bytes at offset ",
        address - block->address,
        " runs past its allocation of ",
        block->requested,
        " bytes");
    run.note(*block, {address, nbytes}, use);
    return pin(std::move(block), address, nbytes);
  }
};

at::Tensor empty(at::IntArrayRef sizes, const at::TensorOptions& options) {
  at::Tensor result = at::empty(sizes, options.device(npu(index_of(options.device()))));
  if (LaunchWatcher* watcher = LaunchWatcher::current()) {
    watcher->allocated(result);
  }
  // The kernel is about to fill it.
  if (result.nbytes() >= kSmallestCheckedWrite && !driver::planning()) {
    const driver::BlockRef block = block_of(result.storage().data_ptr());
    check_host_room(result.nbytes(), block->translate(block->address, result.nbytes()));
  }
  return result;
}

Launch::Launch(std::string_view name, c10::Device device) {
  if (LaunchWatcher* watcher = LaunchWatcher::current()) {
    watcher->launching();
  }
  state_ = std::make_unique<State>(name, device);
  if (defers(state_->run.stream())) {
    refuse_to_defer(
        name, "a Launch outside a kernel that the yaml or torchnpu_sim::launched has registered");
  }
}

Launch::~Launch() {
  claim_deferred_overrun();
}

std::span<std::byte> Launch::bytes_of(
    const at::Tensor& tensor, std::optional<at::ScalarType> dtype, Access access) {
  state_->check_operand(tensor);
  const char* name = state_->run.name();
  TORCH_CHECK(tensor.key_set().has(c10::DispatchKey::Dense), name, ": expected a dense tensor");
  TORCH_CHECK(
      !tensor.is_conj() && !tensor.is_neg(),
      name,
      ": resolve a lazily conjugated or negated tensor first");
  TORCH_CHECK(
      dtype.value_or(tensor.scalar_type()) == tensor.scalar_type(),
      name,
      ": expected a tensor of ",
      dtype.value_or(tensor.scalar_type()),
      ", but got one of ",
      tensor.scalar_type());
  const std::size_t nbytes = checked_extent(tensor);
  if (nbytes == 0) {
    return {};
  }
  if (access != Access::Parts) {
    state_->run.note(tensor, access == Access::Write ? Use::Write : Use::Read);
  }
  return state_->pin(block_of(tensor.storage().data_ptr()), address_of(tensor), nbytes);
}

void Launch::will_write(const at::Tensor& tensor, at::IntArrayRef offsets, at::IntArrayRef sizes) {
  const std::size_t nbytes = c10::multiply_integers(sizes) * tensor.itemsize();
  if (nbytes == 0 || (!state_->run.sanitizing() && nbytes < kSmallestCheckedWrite)) {
    return;
  }
  const auto rank = static_cast<std::size_t>(tensor.dim());
  TORCH_CHECK(
      offsets.size() == rank && sizes.size() == rank,
      state_->run.name(),
      ": a box needs ",
      rank,
      " offsets and sizes");
  driver::Address start = address_of(tensor);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    start += offsets[axis] * tensor.strides()[axis] * tensor.itemsize();
  }
  const driver::BlockRef block = block_of(tensor.storage().data_ptr());
  const driver::Region box(start, tensor.itemsize(), sizes, tensor.strides());
  check_host_room(nbytes, block->translate(start, box.end() - start));
  state_->run.note(*block, box, Use::Write);
}

std::span<const std::byte> Launch::read(std::uint64_t address, std::size_t nbytes) {
  return state_->bytes_at(address, nbytes, Use::Read);
}

std::span<std::byte> Launch::write(std::uint64_t address, std::size_t nbytes) {
  return state_->bytes_at(address, nbytes, Use::Write);
}

at::Tensor Launch::input(const at::Tensor& tensor) {
  state_->check_operand(tensor);
  return state_->run.alias(state_->aliased.emplace_back(tensor), Use::Read);
}

at::Tensor Launch::output(const at::Tensor& tensor) {
  state_->check_operand(tensor);
  at::Tensor alias = state_->run.alias(state_->aliased.emplace_back(tensor), Use::Write);
  if (alias.has_storage()) {
    alias.storage().unsafeGetStorageImpl()->set_resizable(false); // the device would not follow
  }
  return alias;
}

at::Tensor Launch::adopt(at::Tensor result) {
  return state_->run.adopt(std::move(result));
}

at::Generator Launch::generator(const std::optional<at::Generator>& source) {
  return generator_for_kernel(source, state_->run.stream().device);
}

} // namespace torchnpu_sim
