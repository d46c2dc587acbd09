// Stands in front of the CPU allocator, to see what a kernel allocates before the host is asked.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/util/FunctionRef.h>

#include <optional>
#include <vector>

namespace torchnpu_sim {

c10::Allocator* host_allocator();

/// Whether a kernel got `data` from `host_allocator`, so that its deleter frees the bare pointer.
bool is_kernel_allocation(const c10::DataPtr& data);

// Note [Results that do not fit]
// A CPU kernel allocates its own results, and the device hears of them only afterwards. Yet a
// result that is too large must be refused before the host is asked for it, and to the allocator a
// kernel's scratch memory looks just like a result. So when the large allocations of a kernel stop
// fitting the device, we ask how large the results really are, and refuse only if those do not fit.
// Where nobody can tell, an allocation that does not fit by itself counts as a result.

/// While one lives, the thread's CPU allocations are a kernel's: watched, and hidden from the
/// profiler.
class KernelAllocations {
 public:
  /// The byte sizes of the kernel's new results, if they can be known in advance.
  using ResultSizes = std::optional<std::vector<std::size_t>>;

  explicit KernelAllocations(int device);
  KernelAllocations(const KernelAllocations&) = delete;
  KernelAllocations& operator=(const KernelAllocations&) = delete;
  ~KernelAllocations();

  /// Whether the thread is computing a kernel.
  static bool active();

  /// Turns on Note [Results that do not fit]. `predict` must outlive the kernel.
  void limit_results(c10::function_ref<ResultSizes()> predict) { predict_ = predict; }
  void admit(std::size_t nbytes);

 private:
  int device_;
  KernelAllocations* outer_;
  c10::function_ref<ResultSizes()> predict_;
  bool unpredictable_ = false;
  std::size_t total_ = 0;
};

} // namespace torchnpu_sim
