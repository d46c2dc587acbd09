#include "plan/contents.h"

#include <ATen/EmptyTensor.h>
#include <pthread.h>

#include <mutex>
#include <unordered_map>

#include "device/allocator.h"
#include "launch/tensor_arguments.h"

namespace torchnpu_sim::plan {
namespace {

std::atomic<bool> anything_made_up = false;

/// Guards all contents. A data loader's worker is forked, and goes on using those of the host.
std::mutex& contents_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

/// The contents of the host's storages that have ever been other than known.
class HostContents {
 public:
  driver::Contents* find(const c10::Storage& storage) {
    const auto entry = entries_.find(storage.unsafeGetStorageImpl());
    return entry != entries_.end() ? &entry->second.contents : nullptr;
  }

  driver::Contents& add(const c10::Storage& storage) {
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.storage.expired(); });
      next_sweep_ = 2 * entries_.size() + kFirstSweep;
    }
    Entry entry{storage.getWeakStorageImpl(), {}};
    return entries_.emplace(storage.unsafeGetStorageImpl(), std::move(entry))
        .first->second.contents;
  }

 private:
  struct Entry {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage; // so that no other gets its address
    driver::Contents contents;
  };
  static constexpr std::size_t kFirstSweep = 256;

  std::unordered_map<const c10::StorageImpl*, Entry> entries_;
  std::size_t next_sweep_ = kFirstSweep;
};

HostContents& host_contents() {
  static auto* const instance = new HostContents;
  return *instance;
}

/// Some bytes of a storage.
struct Extent {
  const c10::Storage& storage;
  std::size_t begin;
  std::size_t size;

  bool has_memory() const {
    const c10::Device device = storage.device();
    return size > 0 && (device.is_cpu() || device.is_privateuseone()) && storage.nbytes() > 0 &&
           storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get() != nullptr;
  }
  std::size_t begin_in(const driver::Block& block) const {
    return reinterpret_cast<driver::Address>(storage.data()) - block.address + begin;
  }
};

Extent extent_of(const at::Tensor& tensor) {
  if (tensor.is_nested()) {
    return {tensor.storage(), 0, tensor.storage().nbytes()};
  }
  return {
      tensor.storage(),
      tensor.storage_offset() * tensor.itemsize(),
      at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize())};
}

Content read(const Extent& extent) {
  if (!extent.has_memory()) {
    return Content::Known;
  }
  if (extent.storage.device().is_cpu()) {
    const std::scoped_lock lock(contents_mutex());
    const driver::Contents* contents = host_contents().find(extent.storage);
    return contents != nullptr ? contents->of(extent.begin, extent.begin + extent.size)
                               : Content::Known;
  }
  const driver::BlockRef block = block_of(extent.storage.data_ptr());
  return content_of(*block, extent.begin_in(*block), extent.size).value_or(Content::Known);
}

void write(const Extent& extent, Content content) {
  if (!extent.has_memory()) {
    return;
  }
  if (!extent.storage.device().is_cpu()) {
    const driver::BlockRef block = block_of(extent.storage.data_ptr());
    return set_content(*block, extent.begin_in(*block), extent.size, content);
  }
  const std::scoped_lock lock(contents_mutex());
  driver::Contents* contents = host_contents().find(extent.storage);
  if (contents == nullptr && content != Content::Known) {
    contents = &host_contents().add(extent.storage);
    anything_made_up = true;
  }
  if (contents != nullptr) {
    contents->set(extent.begin, extent.begin + extent.size, content);
  }
}

bool is_sparse(const at::Tensor& tensor) {
  return tensor.is_sparse() || tensor.key_set().has(c10::DispatchKey::SparseCsr);
}

} // namespace

Limits& limits() {
  static Limits instance;
  return instance;
}

bool is_large(const at::Tensor& tensor) {
  if (!tensor.key_set().has(c10::DispatchKey::Dense)) {
    return false;
  }
  const at::ScalarType dtype = tensor.scalar_type();
  const bool masks_attention = dtype == at::kBool && tensor.dim() >= 4; // each layer keeps a copy
  const bool holds_indices =
      at::isIntegralType(dtype, /*includeBool=*/true) && dtype != at::kChar && !masks_attention;
  const std::size_t limit = holds_indices ? limits().indices : limits().numbers;
  return tensor.nbytes() > limit && extent_of(tensor).size > limit; // it may be expanded
}

Content content_of(const at::Tensor& tensor) {
  Content worst = Content::Known;
  if (!planning()) {
    return worst;
  }
  if (is_sparse(tensor)) {
    for (const at::Tensor& member : sparse_members(tensor)) {
      worst = std::max(worst, content_of(member));
    }
  } else if (tensor.is_privateuseone() && is_large(tensor)) {
    worst = Content::Hollow;
  } else if (tensor.has_storage()) {
    worst = read(extent_of(tensor));
  }
  return worst;
}

Content content_of(const c10::Storage& storage) {
  return planning() ? read({storage, 0, storage.nbytes()}) : Content::Known;
}

std::optional<Content> content_of(driver::Block& block, std::size_t begin, std::size_t nbytes) {
  const std::scoped_lock lock(contents_mutex());
  const driver::Block& owner = driver::owner_of_bytes(block);
  const std::unique_ptr<driver::Contents>& contents = owner.bytes.contents;
  begin += block.address - owner.address;
  return contents != nullptr ? std::optional(contents->of(begin, begin + nbytes)) : std::nullopt;
}

void set_content(const at::Tensor& tensor, Content content) {
  if (is_sparse(tensor)) {
    set_content(sparse_members(tensor).back(), content);
  } else if (planning() && tensor.has_storage()) {
    const Extent extent = extent_of(tensor);
    const bool has_gaps = !tensor.is_nested() && !tensor.is_non_overlapping_and_dense();
    write(extent, has_gaps ? std::max(content, read(extent)) : content);
  }
}

void set_content(driver::Block& block, std::size_t begin, std::size_t nbytes, Content content) {
  const std::scoped_lock lock(contents_mutex());
  driver::Block& owner = driver::owner_of_bytes(block);
  std::unique_ptr<driver::Contents>& contents = owner.bytes.contents;
  begin += block.address - owner.address;
  if (contents == nullptr) {
    contents = std::make_unique<driver::Contents>();
  }
  contents->set(begin, begin + nbytes, content);
  if (content != Content::Known) {
    anything_made_up = true;
  }
}

bool has_made_up_values() {
  return anything_made_up;
}

} // namespace torchnpu_sim::plan
