#include "device/pending_copies.h"

#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "device/poison.h"
#include "driver/region.h"

namespace torchnpu_sim {
namespace {

using driver::Address;
using driver::Region;

// A real queue is finite too: past either limit, the oldest copy arrives unasked.
constexpr std::size_t kMostPendingCopies = 1024;
constexpr std::size_t kMostPendingBytes = std::size_t{256} << 20U;

std::byte* host_bytes_at(Address address) {
  return reinterpret_cast<std::byte*>(address);
}

Region host_region_of(const at::Tensor& tensor) {
  const auto start = reinterpret_cast<Address>(tensor.const_data_ptr());
  return {start, tensor.itemsize(), tensor.sizes(), tensor.strides()};
}

/// The bytes that belong in a region of the host's memory.
class PendingCopy {
 public:
  /// Takes the bytes that `target` holds now.
  PendingCopy(const at::Tensor& target, driver::Stamp stamp)
      : storage_(target.storage()),
        base_(reinterpret_cast<Address>(storage_.data())),
        region_(host_region_of(target)),
        stamp_(stamp),
        values_(c10::GetDefaultCPUAllocator()->allocate(region_.nbytes())) {
    region_.for_each_run([&](const Region::Run& run) {
      std::memcpy(values_of(run), host_bytes_at(run.start), run.nbytes);
    });
  }

  c10::StorageImpl* storage() const { return storage_.unsafeGetStorageImpl(); }
  const Region& region() const { return region_; }
  const driver::Stamp& stamp() const { return stamp_; }
  bool was_shown() const { return was_shown_; }

  /// Moves the region along if the user has resized the storage. False if it no longer fits.
  bool follow_storage() {
    if (const auto base = reinterpret_cast<Address>(storage_.data()); base != base_) {
      region_.move_to(region_.start() - std::exchange(base_, base) + base);
    }
    return region_.end() - base_ <= storage_.nbytes();
  }

  void arrive() {
    if (follow_storage()) {
      region_.for_each_run([&](const Region::Run& run) {
        std::memcpy(host_bytes_at(run.start), values_of(run), run.nbytes);
      });
    }
  }

  /// Writes the bytes that lie in `part` to `image`, which stands for the addresses of `part`.
  void show(const Region& part, std::byte* image) {
    was_shown_ = true;
    part.for_each_run_in(region_.start(), region_.end(), [&](const Region::Run& wanted) {
      region_.for_each_run_in(
          wanted.start, wanted.start + wanted.nbytes, [&](const Region::Run& run) {
            std::memcpy(image + (run.start - part.start()), values_of(run), run.nbytes);
          });
    });
  }

 private:
  std::byte* values_of(const Region::Run& run) const {
    return static_cast<std::byte*>(values_.get()) + run.offset;
  }

  c10::Storage storage_;
  Address base_; // of the storage, as `region_` has it
  Region region_;
  driver::Stamp stamp_;
  c10::DataPtr values_;
  bool was_shown_ = false;
};

using PendingCopies = std::list<PendingCopy>;

/// Copies leave for a list of the caller's, to die after the lock is released: freeing a storage
/// may take the GIL.
class CopyQueue {
 public:
  std::mutex mutex; // for every member

  /// The oldest first.
  PendingCopies& copies() { return copies_; }

  void push(PendingCopy copy) {
    value_bytes_ += copy.region().nbytes();
    ++references_[copy.storage()];
    copies_.push_back(std::move(copy));
  }

  template <class Predicate>
  void remove_if(PendingCopies& removed, Predicate predicate) {
    for (auto next = copies_.begin(); next != copies_.end();) {
      if (const auto copy = next++; predicate(*copy)) {
        remove(copy, removed);
      }
    }
  }

  /// Lets old copies arrive until the queue is within its limits. The newest stays, however large.
  void trim(PendingCopies& removed) {
    while (copies_.size() > kMostPendingCopies ||
           (copies_.size() > 1 && value_bytes_ + orphaned_bytes() > kMostPendingBytes)) {
      copies_.front().arrive();
      remove(copies_.begin(), removed);
    }
  }

  /// Whether only the queue keeps one of its storages alive.
  bool is_orphaned(c10::StorageImpl* storage) const {
    // A storage that Python has seen keeps its Python object, which holds a reference in turn.
    const std::size_t its_own = storage->pyobj_slot()->load_pyobj() != nullptr ? 1 : 0;
    return c10::raw::intrusive_ptr::use_count(storage) <= references_.at(storage) + its_own;
  }

 private:
  void remove(PendingCopies::iterator copy, PendingCopies& removed) {
    value_bytes_ -= copy->region().nbytes();
    if (--references_[copy->storage()] == 0) {
      references_.erase(copy->storage());
    }
    removed.splice(removed.end(), copies_, copy);
  }

  std::size_t orphaned_bytes() const {
    std::size_t nbytes = 0;
    for (const auto& [storage, ours] : references_) {
      if (is_orphaned(storage)) {
        nbytes += storage->nbytes();
      }
    }
    return nbytes;
  }

  PendingCopies copies_;
  std::size_t value_bytes_ = 0;
  std::unordered_map<c10::StorageImpl*, std::size_t> references_;
};

CopyQueue& copy_queue() {
  static auto* const instance = new CopyQueue; // leaked: freeing a storage may need the interpreter
  return *instance;
}

/// A tensor like `source`, whose bytes are `region`, with its strides and values in new memory.
at::Tensor host_image_of(const at::Tensor& source, const Region& region) {
  c10::Storage storage({}, region.end() - region.start(), c10::GetDefaultCPUAllocator());
  auto* bytes = static_cast<std::byte*>(storage.mutable_data());
  region.for_each_run([&](const Region::Run& run) {
    std::memcpy(bytes + (run.start - region.start()), host_bytes_at(run.start), run.nbytes);
  });
  at::Tensor image = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), source.dtype());
  image.unsafeGetTensorImpl()->set_sizes_and_strides(source.sizes(), source.strides());
  image._set_conj(source.is_conj());
  image._set_neg(source.is_neg());
  return image;
}

} // namespace

void hold_back_copy(const at::Tensor& target, driver::Stamp stamp) {
  PendingCopy copy(target, stamp);
  const Region region = copy.region();
  PendingCopies removed;
  CopyQueue& queue = copy_queue();
  const std::scoped_lock lock(queue.mutex);
  // Whoever reads what this copy overwrites races with it, so those values are of no more use.
  queue.remove_if(removed, [&](PendingCopy& earlier) {
    return !earlier.follow_storage() || region.surely_contains(earlier.region());
  });
  queue.push(std::move(copy));
  queue.trim(removed);
  region.for_each_run([&](const Region::Run& run) {
    poison({host_bytes_at(run.start), run.nbytes}, target.scalar_type());
  });
}

void deliver_copies(const driver::Clock& finished) {
  PendingCopies arrived;
  CopyQueue& queue = copy_queue();
  const std::scoped_lock lock(queue.mutex);
  queue.remove_if(arrived, [&](const PendingCopy& copy) { return finished.covers(copy.stamp()); });
  for (PendingCopy& copy : arrived) {
    copy.arrive();
  }
}

bool is_abandoned_copy(const driver::Stamp& stamp) {
  CopyQueue& queue = copy_queue();
  const std::scoped_lock lock(queue.mutex);
  return std::ranges::any_of(queue.copies(), [&](const PendingCopy& copy) {
    return copy.stamp().stream == stamp.stream && copy.stamp().tick == stamp.tick &&
           !copy.was_shown() && queue.is_orphaned(copy.storage());
  });
}

at::Tensor as_seen_after(const at::Tensor& source, const driver::Clock& finished) {
  if (source.numel() == 0 || source._is_zerotensor()) {
    return source;
  }
  const Region region = host_region_of(source);
  at::Tensor image;
  CopyQueue& queue = copy_queue();
  const std::scoped_lock lock(queue.mutex);
  for (PendingCopy& copy : queue.copies()) {
    if (copy.follow_storage() && copy.region().overlaps(region) && finished.covers(copy.stamp())) {
      if (!image.defined()) {
        image = host_image_of(source, region);
      }
      copy.show(region, static_cast<std::byte*>(image.mutable_data_ptr()));
    }
  }
  return image.defined() ? image : source;
}

} // namespace torchnpu_sim
