#include "plan/miniature.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/zeros.h>
#include <ATen/record_function.h>

#include <bit>

#include "launch/aliases.h"
#include "launch/chip/chip_kernel.h"
#include "launch/host_allocator.h"
#include "plan/contents.h"
#include "plan/roles.h"

namespace torchnpu_sim::plan {
namespace {

Stack miniature_arguments(const Call& call) {
  const std::int64_t size = role_of(call).initialises ? 2 : 1; // one element is filled unchecked
  Stack stack;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string& name = call.plan.arguments[i].name;
    if (name == "normalized_shape") {
      stack.emplace_back(std::vector<std::int64_t>(call.arguments[i].toListRef().size(), 1));
    } else if (name == "groups") {
      stack.emplace_back(1);
    } else {
      stack.push_back(map_tensors(call.arguments[i], [&](const at::Tensor& tensor) {
        return tensor.is_cpu() && tensor.dim() == 0
                   ? tensor
                   : at::zeros(at::DimVector(tensor.dim(), size), tensor.scalar_type());
      }));
    }
  }
  return stack;
}

bool fails_in_miniature(const Call& call) {
  const KernelAllocations as_a_kernel(call.stream().device);
  const c10::impl::ExcludeDispatchKeyGuard below_autograd(
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
  const at::RecordFunctionGuard unprofiled(false);
  try {
    Stack stack = miniature_arguments(call);
    call_as_the_chip(call, stack, [&](Stack& inner) {
      call.op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &inner);
    });
    return false;
  } catch (const c10::NotImplementedError&) {
    return false; // the pipeline supplies the dtypes that the CPU lacks
  } catch (const std::exception& error) {
    return speaks_of_types(error);
  }
}

/// Whether a known index is neither below `extent` nor the one that is ignored.
bool has_index_outside(
    const at::Tensor& indices, std::int64_t extent, std::optional<std::int64_t> ignored = {}) {
  if (!indices.is_privateuseone() || content_of(indices) != Content::Known) {
    return false;
  }
  const at::RecordFunctionGuard unprofiled(false);
  Aliases aliases(indices.get_device());
  const at::Tensor values = aliases.to_host(indices).to(at::kLong).contiguous();
  return std::ranges::any_of(
      std::span(values.const_data_ptr<std::int64_t>(), values.numel()),
      [&](std::int64_t index) { return (index < 0 || index >= extent) && index != ignored; });
}

/// A position, a token or a label may be out of range only at full size.
bool looks_up_outside(const Call& call) {
  const std::string& name = role_of(call).name;
  const auto tensor = [&](std::size_t i) -> const at::Tensor& {
    return call.arguments[i].toTensor();
  };
  if (name == "embedding") {
    return tensor(0).dim() == 2 && has_index_outside(tensor(1), tensor(0).size(0));
  }
  if (name == "nll_loss_forward" || name == "nll_loss2d_forward") {
    const std::int64_t ignored = argument_named(call, "ignore_index")->toInt();
    return tensor(0).dim() > 1 && has_index_outside(tensor(1), tensor(0).size(1), ignored);
  }
  return false;
}

} // namespace

bool looks_mistaken(const Call& call) {
  const Role& role = role_of(call);
  bool writes_twice = false;
  if (call.plan.writes_whole_operands && !role.initialises && !call.plan.is_foreach) {
    call.for_each_written([&](const at::Tensor& tensor) {
      writes_twice |= at::has_internal_overlap(tensor) == at::MemOverlap::Yes;
    });
  }
  const bool may_overflow = role.name == "fill_" || role.name.starts_with("masked_fill");
  return writes_twice || looks_up_outside(call) ||
         (role.has_lax_meta && (may_overflow || std::popcount(call.operands.dtypes) > 1) &&
          fails_in_miniature(call));
}

bool speaks_of_types(const std::exception& error) {
  const auto* torchs = dynamic_cast<const c10::Error*>(&error);
  const std::string_view message = torchs != nullptr ? torchs->msg().c_str() : error.what();
  return message.substr(0, message.find('\n')).find("type") != std::string_view::npos;
}

} // namespace torchnpu_sim::plan
