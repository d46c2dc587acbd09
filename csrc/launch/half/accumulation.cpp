#include "launch/half/accumulation.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/cpu/Utils.h>
#include <ATen/native/Resize.h>

#include "launch/half/float32_call.h"
#include "launch/half/parts.h"
#include "launch/half/product.h"

namespace torchnpu_sim {
namespace {

/// oneDNN accumulates in float32 too. Without these instructions it only emulates 16 bits.
bool host_has_fast_kernels(at::ScalarType dtype) {
  const auto has_any = [](std::initializer_list<const char*> names) {
    const auto capabilities = at::cpu::get_cpu_capabilities();
    return at::hasMKLDNN() && std::ranges::any_of(names, [&](const char* name) {
             return capabilities.contains(name) && capabilities.at(name).toBool();
           });
  };
  static const bool kBFloat16 = has_any({"avx512_bf16", "amx_bf16", "bf16"});
  static const bool kFloat16 = has_any({"avx512_fp16", "amx_fp16"});
  return (dtype == at::kBFloat16 ? kBFloat16 : kFloat16) && at::globalContext().userEnabledMkldnn();
}

/// Mixed dtypes and overlapping outputs are errors, which float32 copies would hide.
bool copies_hide_no_error(const OperatorPlan& plan, Arguments arguments, at::ScalarType dtype) {
  bool sound = true;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const OperatorPlan::Argument& argument = plan.arguments[i];
    for_each_tensor(arguments[i], [&](const at::Tensor& tensor) {
      sound &= tensor.scalar_type() == dtype || argument.may_be_float32;
      sound &= !argument.written || at::has_internal_overlap(tensor) != at::MemOverlap::Yes;
    });
  }
  return sound;
}

bool is_well_formed(const MatrixProduct& product, std::int64_t rank) {
  const auto& [left, right, addend, beta, alpha] = product;
  return left.dim() == rank && right.dim() == rank && left.size(-1) == right.size(-2) &&
         (rank == 2 || left.size(0) == right.size(0)) &&
         (!addend.defined() || at::is_expandable_to(addend.sizes(), product.result_sizes()));
}

/// The CPU's 16-bit products accumulate in float32. They beat the copies only where those would be
/// read about once: in tiny products, and in those of a vector with rows that lie in order.
bool cpu_kernel_is_quicker(const MatrixProduct& product) {
  constexpr double kFewestWidened = 1 << 15; // multiplications
  const at::Tensor& left = product.left;
  const at::Tensor& right = product.right;
  const bool takes_dot_products = left.stride(-1) == 1 && right.stride(-2) == 1;
  return static_cast<double>(left.numel()) * static_cast<double>(right.size(-1)) < kFewestWidened ||
         (left.dim() == 2 && (right.size(-1) == 1 || (left.size(-2) <= 2 && takes_dot_products)));
}

/// For mm, bmm, addmm and baddbmm, also in place and with `out=`.
bool multiply_in_tiles(const OperatorPlan& plan, Stack& stack) {
  const auto tensor = [&](std::size_t i) { return stack[i].toTensor(); };
  const bool adds = stack.size() > 3;
  const MatrixProduct product =
      adds
          ? MatrixProduct{tensor(1), tensor(2), tensor(0), stack[3].toScalar(), stack[4].toScalar()}
          : MatrixProduct{tensor(0), tensor(1)};
  const bool is_batch = plan.name.starts_with("aten::b");
  if (!is_well_formed(product, is_batch ? 3 : 2) || cpu_kernel_is_quicker(product)) {
    return false;
  }

  const at::DimVector sizes = product.result_sizes();
  at::Tensor out;
  if (plan.writes_operands) {
    out = plan.arguments.front().written ? tensor(0) : tensor(stack.size() - 1);
    const bool is_addend = out.is_same(product.addend);
    if (out.is_alias_of(product.left) || out.is_alias_of(product.right) ||
        (is_addend ? !out.sizes().equals(sizes) : adds && out.is_alias_of(product.addend))) {
      return false;
    }
    at::native::resize_output(out, sizes);
  } else {
    out = at::detail::empty_cpu(sizes, product.left.scalar_type());
  }
  product.accumulate_into(out);
  stack = {std::move(out)};
  return true;
}

} // namespace

bool accumulate_in_float32(const c10::OperatorHandle& op, const OperatorPlan& plan, Stack& stack) {
  const at::ScalarType dtype = stack.front().toTensor().scalar_type();
  // The CPU's other 16-bit kernels round along the way, on any host.
  const bool goes_to_onednn = plan.widening == OperatorPlan::Widening::Product ||
                              plan.widening == OperatorPlan::Widening::Convolution;
  if (!is_16_bit_float(dtype) || (goes_to_onednn && host_has_fast_kernels(dtype)) ||
      !copies_hide_no_error(plan, stack, dtype)) {
    return false;
  }
  return plan.widening == OperatorPlan::Widening::Product ? multiply_in_tiles(plan, stack)
                                                          : call_in_parts(op, plan, dtype, stack);
}

} // namespace torchnpu_sim
