// y = x * cos + R(x) * sin, where R turns each pair (a, b) of the last axis into (-b, a).

#include <ATen/ceil_div.h>

#include <algorithm>
#include <array>

#include "op_api/fused/common.h"
#include "op_plugin/OpApiInterface.h"
#include "rules/chip_rules.h"

namespace op_api {
namespace {

using fused::widened;

constexpr std::int64_t kMaxRotatedSize = 896;

/// The three axes before the last, where rank 3 counts as a batch of 1. Nobody names the layout,
/// so a chip infers it from the axes over which the tables broadcast.
std::array<std::int64_t, 3> leading_sizes(const at::Tensor& tensor) {
  return {tensor.dim() == 4 ? tensor.size(0) : 1, tensor.size(-3), tensor.size(-2)};
}

bool chip_takes_tables(const at::Tensor& self, const at::Tensor& table, bool interleaved) {
  const auto x = leading_sizes(self);
  const auto r = leading_sizes(table);
  const auto has_only = [&](int axis) {
    return r[axis] == x[axis] && r[(axis + 1) % 3] == 1 && r[(axis + 2) % 3] == 1;
  };
  if (has_only(0) || has_only(1) || has_only(2)) {
    return true;
  }
  return !interleaved && r[0] == x[0];
}

/// Whether the half mode's kernel declines a BNSD input as too slow: many heads, few positions.
bool chip_declines_as_slow(const at::Tensor& self, const at::Tensor& table) {
  constexpr std::int64_t kBlockBytes = 32;
  constexpr std::int64_t kLeastQuickUnalignedSize = 80;
  const auto [batch, heads, positions] = leading_sizes(self);
  const auto r = leading_sizes(table);
  if (self.numel() == 0 || r[0] == batch || r[1] == heads || r[2] == 1) {
    return false;
  }
  if (self.size(-1) / 2 * self.element_size() % kBlockBytes == 0) {
    return batch * heads > 8 * positions;
  }
  const int cores = torchnpu_sim::driver::Driver::get().settings().chip->vector_cores;
  return self.size(-1) < kLeastQuickUnalignedSize &&
         2 * batch * heads > at::ceil_div<std::int64_t>(positions, std::max(cores, 1));
}

/// Returns whether pairs are neighbours, rather than half an axis apart.
bool check_arguments(
    fused::Checks check,
    const at::Tensor& self,
    const at::Tensor& r1,
    const at::Tensor& r2,
    std::string_view mode) {
  const bool interleaved = mode == "interleave";
  if (!interleaved && mode != "half") {
    check.simulator_limit(
        !torchnpu_sim::chip_family().extra_rotary_modes, c10::str("rotary_mode '", mode, "'"));
    check.require(false, "rotary_mode must be 'half' or 'interleave', but got '", mode, "'");
  }
  check.floating("self", self);
  check.floating("r1", r1);
  check.floating("r2", r2, r1.sizes());
  check.require(
      (self.dim() == 3 || self.dim() == 4) && r1.dim() == self.dim(),
      "self, r1 and r2 must all have rank 3 or all rank 4, but got ",
      self.sizes(),
      " and ",
      r1.sizes());
  const auto broadcasts = [](std::int64_t from, std::int64_t to) {
    return from == to || from == 1;
  };
  check.require(
      r1.size(-1) == self.size(-1) && std::ranges::equal(r1.sizes(), self.sizes(), broadcasts),
      "r1 and r2 must broadcast to ",
      self.sizes(),
      " and have its last size, but got ",
      r1.sizes());
  check.require(self.size(-1) % 2 == 0, "the last size must be even, but got ", self.size(-1));
  check.chip_limit(self.size(-1) <= kMaxRotatedSize, "a head size above 896", "up to 896");
  check.chip_limit(
      chip_takes_tables(self, r1, interleaved),
      "this combination of input and table shapes",
      interleaved ? "in interleave mode, tables that broadcast over B and N"
                  : "tables that broadcast over B and N, over N or not at all");
  return interleaved;
}

at::Tensor rotated(const at::Tensor& x, bool interleaved) {
  const std::int64_t pairs = x.size(-1) / 2;
  const auto member = [&](const at::Tensor& tensor, std::int64_t which) {
    return interleaved ? tensor.slice(-1, which, std::nullopt, 2)
                       : tensor.narrow(-1, which * pairs, pairs);
  };
  at::Tensor result = x.new_empty(x.sizes());
  member(result, 0).copy_(member(x, 1)).neg_();
  member(result, 1).copy_(member(x, 0));
  return result;
}

/// Tables are rounded to the input's dtype first, as on a chip.
at::Tensor table_for(
    torchnpu_sim::Launch& launch, const at::Tensor& table, const at::Tensor& self) {
  return widened(launch.input(table).to(self.scalar_type()));
}

} // namespace

at::Tensor npu_rotary_mul(
    const at::Tensor& self,
    const at::Tensor& r1,
    const at::Tensor& r2,
    std::string_view rotary_mode,
    const fused::OptionalTensor& rotate) {
  const fused::Checks check{"npu::npu_rotary_mul"};
  const bool interleaved = check_arguments(check, self, r1, r2, rotary_mode);
  const at::Tensor matrix = fused::or_undefined(rotate);
  if (matrix.defined()) {
    check.floating("rotate", matrix, {self.size(-1), self.size(-1)});
  }
  check.chip_limit(
      interleaved || matrix.defined() || !chip_declines_as_slow(self, r1),
      "a BNSD input with shared tables and so few positions for its B * N",
      "B * N up to 8 * S if half a head is a multiple of 32 bytes; else a head size of 80 or more, "
      "or 2 * B * N up to S per vector core. Layout BSND has no such limit");
  at::Tensor y = fused::empty_like(self);

  torchnpu_sim::Launch launch("aclnnRotaryPositionEmbedding", self.device());
  const at::Tensor x = widened(launch.input(self));
  const at::Tensor turned =
      matrix.defined() ? x.matmul(table_for(launch, matrix, self)) : rotated(x, interleaved);
  launch.output(y).copy_(
      turned.mul_(table_for(launch, r2, self)).addcmul_(x, table_for(launch, r1, self)));
  return y;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> npu_rotary_mul_backward(
    const at::Tensor& grad,
    const at::Tensor& self,
    const at::Tensor& r1,
    const at::Tensor& r2,
    std::string_view rotary_mode) {
  const fused::Checks check{"npu::npu_rotary_mul_backward"};
  const bool interleaved = check_arguments(check, self, r1, r2, rotary_mode);
  check.floating("grad", grad, self.sizes());
  const at::Tensor dx = fused::empty_like(self);
  const at::Tensor dr1 = fused::empty_like(r1);
  const at::Tensor dr2 = fused::empty_like(r2);

  torchnpu_sim::Launch launch("aclnnRotaryPositionEmbeddingGrad", self.device());
  const at::Tensor x = widened(launch.input(self));
  const at::Tensor dy = widened(launch.input(grad));
  // The transpose of R is -R.
  const at::Tensor turned = rotated(dy.mul(table_for(launch, r2, self)), interleaved).neg_();
  launch.output(dx).copy_(turned.addcmul_(dy, table_for(launch, r1, self)));
  launch.output(dr1).copy_(x.mul(dy).sum_to_size(r1.sizes()));
  launch.output(dr2).copy_(rotated(x, interleaved).mul_(dy).sum_to_size(r2.sizes()));
  return {dx, dr1, dr2};
}

} // namespace op_api
