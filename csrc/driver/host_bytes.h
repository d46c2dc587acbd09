#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "driver/contents.h"

namespace torchnpu_sim::driver {

/// Owns the host memory that holds the contents of one device block.
class HostBytes {
 public:
  using Deleter = void (*)(void*);

  HostBytes() = default;
  /// Takes over memory that `deleter` frees.
  HostBytes(void* data, Deleter deleter) : data_(data), deleter_(deleter) {}
  HostBytes(HostBytes&& other) noexcept { swap(other); }
  HostBytes& operator=(HostBytes&& other) noexcept {
    swap(other);
    return *this;
  }
  ~HostBytes() {
    if (data_ != nullptr) {
      release();
    }
  }

  /// Uninitialised and 64-byte aligned. Pages of a large request cost nothing until touched.
  static HostBytes allocate(std::size_t nbytes);
  /// Unmaps the large buffers that wait to be reused.
  static void release_spares();

  std::byte* data() const { return static_cast<std::byte*>(data_); }

  std::unique_ptr<Contents> contents; // in a plan, from the first write

 private:
  void release() noexcept;
  void swap(HostBytes& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(deleter_, other.deleter_);
    std::swap(mapped_bytes_, other.mapped_bytes_);
    contents.swap(other.contents);
  }

  void* data_ = nullptr;
  Deleter deleter_ = nullptr; // null for a mapping
  std::size_t mapped_bytes_ = 0;
};

} // namespace torchnpu_sim::driver
