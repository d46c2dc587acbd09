#include "launch/kernel_run.h"

#include <c10/core/AutogradState.h>

#include <utility>

#include "device/allocator.h"
#include "device/pending_copies.h"
#include "device/pinned_allocator.h"
#include "device/synchronize.h"
#include "driver/driver.h"
#include "launch/tensor_arguments.h"

namespace torchnpu_sim {
namespace {

constexpr c10::DispatchKeySet kAboveKernels =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

/// The bytes of a dense tensor that is not empty.
driver::Region region_of(const at::Tensor& tensor) {
  const driver::Address start = address_of(tensor);
  return tensor.is_non_overlapping_and_dense()
             ? driver::Region(start, tensor.nbytes())
             : driver::Region(start, tensor.itemsize(), tensor.sizes(), tensor.strides());
}

/// Reusing the source of a copy can spoil only its target. If nobody reads that, nothing is lost.
bool is_harmless(const driver::Race& race) {
  return race.cause == driver::Race::Cause::MissingRecordStream && !race.earlier.writes &&
         is_abandoned_copy(race.earlier.stamp);
}

} // namespace

KernelRun::KernelRun(const char* name, int device, trace::Activity activity)
    : name_(name),
      stream_(driver::selection.stream(device)),
      outer_device_(std::exchange(driver::selection.device, device)),
      activity_(activity),
      detector_(driver::Driver::race_detector()),
      below_autograd_(kAboveKernels),
      allocations_(device),
      aliases_(device) {
  // Note [Backward on the calling thread]
  // Autograd's device threads exist to keep several queues fed, and there are no queues here.
  // They would only bring a second OpenMP pool and malloc arena, and lose the user's stack.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  if (sanitizing()) {
    site_ = &driver::current_call_site();
    stamp_ = detector_->launch(stream_);
  }
  if (at::hasCallbacks()) {
    unprofiled_.emplace(false); // the CPU operators inside a kernel are not the user's
  }
  if (trace::enabled()) {
    start_ = trace::now();
  }
}

KernelRun::~KernelRun() {
  if (start_ != 0) {
    trace::record(activity_, name_, stream_, start_);
  }
  driver::selection.device = outer_device_;
}

at::Tensor KernelRun::adopt(at::Tensor result) {
  at::Tensor tensor = aliases_.to_device(std::move(result));
  // A view of an operand was not written, and a written operand has been noted.
  if (sanitizing() && tensor.defined() && !aliases_.is_operand_memory(tensor)) {
    note_tensor(tensor, Use::Write);
  }
  return tensor;
}

void KernelRun::write_back(const at::Tensor& tensor) {
  aliases_.write_back(tensor);
  note(tensor, Use::Write); // it may have grown
}

void KernelRun::note(const driver::Block& block, driver::Region region, Use use) {
  if (sanitizing()) {
    const driver::Access access{std::move(region), use == Use::Write, stamp_, name_, site_};
    auto race = detector_->access(block, access);
    while (race && is_harmless(*race)) { // the detector tells of each of these only once
      race = detector_->access(block, access);
    }
    refuse_race(race);
  }
}

void KernelRun::note_if_pinned(const at::Tensor& host, Use use) {
  if (sanitizing() && host.numel() > 0 && is_pinned(host.storage().data())) {
    refuse_race(
        detector_->pinned_access({region_of(host), use == Use::Write, stamp_, name_, site_}));
  }
}

void KernelRun::note_tensor(const at::Tensor& tensor, Use use) {
  if (tensor.layout() != at::kStrided) {
    const auto members = sparse_members(tensor);
    for (const at::Tensor& member : members) { // indices may be shared with other sparse tensors
      note_tensor(member, &member == &members.back() ? use : Use::Read);
    }
  } else if (
      const c10::Storage& storage = tensor.storage();
      tensor.is_privateuseone() && storage.data() != nullptr && tensor.numel() > 0) {
    const auto base = reinterpret_cast<driver::Address>(storage.data());
    note(
        *block_of(storage.data_ptr()),
        tensor.is_nested() ? driver::Region(base, storage.nbytes()) : region_of(tensor),
        use);
  }
}

} // namespace torchnpu_sim
