#pragma once

#include <ATen/core/Tensor.h>

#include <utility>

namespace torchnpu_sim {

/// While one lives, it sees the steps of the thread's handwritten kernels. Either may throw.
class LaunchWatcher {
 public:
  LaunchWatcher() : outer_(std::exchange(current_, this)) {}
  LaunchWatcher(const LaunchWatcher&) = delete;
  LaunchWatcher& operator=(const LaunchWatcher&) = delete;
  virtual ~LaunchWatcher() { current_ = outer_; }

  /// `torchnpu_sim::empty` has made this tensor.
  virtual void allocated(const at::Tensor& /*tensor*/) {}
  /// A Launch is about to begin.
  virtual void launching() {}

  static LaunchWatcher* current() { return current_; }

 private:
  static inline thread_local constinit LaunchWatcher* current_ = nullptr;
  LaunchWatcher* outer_;
};

} // namespace torchnpu_sim
