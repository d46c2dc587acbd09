// The only device work that does not finish at its launch: that which waits for another process.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <utility>

namespace torchnpu_sim {

class BackgroundWork {
 public:
  /// Counts `done` as work of `device`. `memory` is what the work uses, and holds no Python object.
  /// A wait releases it, so that the allocator's statistics do not depend on timing. If the result
  /// is dropped instead, a later call releases it once the work has succeeded.
  static std::shared_ptr<BackgroundWork> track(
      int device, std::shared_future<void> done, std::shared_ptr<void> memory);
  /// Finishes all the work of `device`, and throws the first failure that nobody has seen.
  static void finish_all(int device);

  const std::shared_future<void>& done() const { return done_; }
  bool is_over() const;
  /// Why the work failed. Null if it succeeded, or is not over.
  std::exception_ptr failure() const;
  /// Blocks until the work is over, and releases its memory.
  void finish();

 private:
  std::pair<int, std::uint64_t> key_; // the device, and a number that rises with each work
  std::shared_future<void> done_;
  std::shared_ptr<void> memory_;
};

} // namespace torchnpu_sim
