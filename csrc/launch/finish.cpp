#include <ATen/ops/copy_native.h>
#include <ATen/ops/from_blob.h>

#include "device/allocator.h"
#include "device/storage_format.h"
#include "device/synchronize.h"
#include "launch/aliases.h"
#include "launch/call.h"
#include "rules/format_rules.h"

namespace torchnpu_sim {
namespace {

/// Rearranges a new result behind its own address, since a chip allocates nothing for that.
void make_contiguous(const at::Tensor& result) {
  if (result.is_contiguous()) {
    return;
  }
  const driver::BlockRef block = block_of(result.storage().data_ptr());
  TORCH_INTERNAL_ASSERT(result.storage().unique() && result.nbytes() <= block->requested);
  driver::HostBytes bytes = driver::HostBytes::allocate(block->requested);
  at::Tensor rearranged = at::from_blob(bytes.data(), result.sizes(), result.dtype());
  std::byte* values = block->translate(address_of(result), checked_extent(result)).data();
  at::native::copy_(
      rearranged, at::from_blob(values, result.sizes(), result.strides(), result.dtype()));
  block->bytes = std::move(bytes);
  result.unsafeGetTensorImpl()->set_sizes_and_strides(
      rearranged.sizes(), rearranged.strides(), /*storage_offset=*/0);
}

/// Autograd notices by its version that a saved tensor has changed. Where no wrapper counts it, the
/// CPU relies on the kernel, which here sees only aliases. Of ATen's, the foreach kernels do count.
bool must_count_versions(const Call& call) {
  const OperatorPlan& plan = call.plan;
  const bool kernel_counts = plan.route == Route::Aliased && (plan.is_foreach || !plan.is_aten);
  return plan.writes_operands && (kernel_counts || plan.route == Route::Handwritten) &&
         !call.op.hasKernelForDispatchKey(c10::DispatchKey::ADInplaceOrView);
}

} // namespace

void finish(const Call& call, const Stack& results) {
  if (call.plan.has_contiguous_results) {
    for (const c10::IValue& result : results) {
      for_each_tensor(result, make_contiguous);
    }
  }
  if (private_formats_in_use()) {
    pass_on_formats(call.op.schema(), call.arguments, results);
  }
  if (must_count_versions(call)) {
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      if (call.plan.arguments[i].written) {
        for_each_tensor(call.arguments[i], [](const at::Tensor& tensor) {
          if (!tensor.is_inference()) {
            tensor.unsafeGetTensorImpl()->bump_version();
          }
        });
      }
    }
  }
  if (call.host_waits) {
    wait_for_stream(call.stream());
  }
  if (call.reported_wait != nullptr) {
    report_synchronization(call.plan.name, call.reported_wait);
  }
}

} // namespace torchnpu_sim
