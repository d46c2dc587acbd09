#pragma once

#include <pthread.h>

#include <atomic>

namespace torchnpu_sim::driver {

namespace detail {
inline std::atomic<bool> forked = false;
} // namespace detail

/// From now on, children made by fork() are in a bad fork.
inline void poison_forks() {
  pthread_atfork(nullptr, nullptr, [] { detail::forked = true; });
}

/// Whether this process was forked from one that had started the devices.
inline bool in_bad_fork() {
  return detail::forked.load(std::memory_order_relaxed);
}

} // namespace torchnpu_sim::driver
