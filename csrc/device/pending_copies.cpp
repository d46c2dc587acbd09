#include "device/pending_copies.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/copy_native.h>

#include <cstring>
#include <list>
#include <mutex>

#include "device/poison.h"

namespace torchnpu_sim {
namespace {

// A real queue is finite too: past this many, the oldest copy arrives unasked.
constexpr std::size_t kMostPendingCopies = 1024;

/// A plain tensor with the geometry of `like` over `storage`: no autograd, version or lazy bits.
at::Tensor view_of(c10::Storage storage, const at::Tensor& like) {
  auto view = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), like.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(
      like.sizes(), like.strides(), like.storage_offset());
  return view;
}

void copy_into(at::Tensor target, const at::Tensor& values) {
  at::native::copy_(target, values);
}

struct PendingCopy {
  at::Tensor target;
  at::Tensor values;
  driver::Stamp stamp;
  std::size_t storage_bytes;

  /// False once the user has shrunk the storage.
  bool can_arrive() const { return target.storage().nbytes() >= storage_bytes; }
};

struct Queue {
  std::mutex mutex;
  std::list<PendingCopy> copies;
};

Queue& queue() {
  static auto* const instance = new Queue; // leaked: its tensors must not outlive the interpreter
  return *instance;
}

// Copies move out of the queue before they are destroyed: freeing a tensor may take the GIL.
void deliver(const std::list<PendingCopy>& copies) {
  for (const PendingCopy& copy : copies) {
    if (copy.can_arrive()) {
      copy_into(copy.target, copy.values);
    }
  }
}

} // namespace

void hold_back_copy(const at::Tensor& target, driver::Stamp stamp) {
  const at::Tensor plain = view_of(target.storage(), target);
  const at::Tensor values = at::detail::empty_cpu(target.sizes(), target.scalar_type());
  copy_into(values, plain);
  const at::Tensor bad = at::detail::empty_cpu({}, target.scalar_type());
  poison({static_cast<std::byte*>(bad.mutable_data_ptr()), bad.nbytes()}, bad.scalar_type());

  std::list<PendingCopy> overdue;
  const std::scoped_lock lock(queue().mutex);
  if (queue().copies.size() == kMostPendingCopies) {
    overdue.splice(overdue.end(), queue().copies, queue().copies.begin());
    deliver(overdue);
  }
  copy_into(plain, bad);
  queue().copies.push_back({plain, values, stamp, target.storage().nbytes()});
}

void deliver_copies(const driver::Clock& finished) {
  std::list<PendingCopy> arrived;
  const std::scoped_lock lock(queue().mutex);
  for (auto next = queue().copies.begin(); next != queue().copies.end();) {
    if (const auto copy = next++; finished.covers(copy->stamp)) {
      arrived.splice(arrived.end(), queue().copies, copy);
    }
  }
  deliver(arrived);
}

at::Tensor as_seen_after(const at::Tensor& source, const driver::Clock& finished) {
  c10::Storage seen;
  const std::scoped_lock lock(queue().mutex);
  for (const PendingCopy& copy : queue().copies) {
    if (copy.target.is_alias_of(source) && finished.covers(copy.stamp) && copy.can_arrive()) {
      if (!seen) {
        const std::size_t nbytes = source.storage().nbytes();
        seen = at::detail::empty_cpu({static_cast<std::int64_t>(nbytes)}, at::kByte).storage();
        std::memcpy(seen.mutable_data(), source.storage().data(), nbytes);
      }
      copy_into(view_of(seen, copy.target), copy.values);
    }
  }
  if (!seen) {
    return source;
  }
  at::Tensor view = view_of(seen, source);
  view._set_conj(source.is_conj());
  view._set_neg(source.is_neg());
  return view;
}

} // namespace torchnpu_sim
