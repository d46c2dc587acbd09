// y = x * cos + R(x) * sin, where R turns each pair (a, b) of the last axis into (-b, a).

#include <algorithm>
#include <array>

#include "op_api/fused/common.h"
#include "op_plugin/OpApiInterface.h"
#include "rules/chip_rules.h"

namespace op_api {
namespace {

using fused::widened;

constexpr std::int64_t kSizeBound = 896;
constexpr std::int64_t kCountBound = 1000;

/// Whether a chip takes tables of this shape. Nobody names the layout, so any one may fit.
bool chip_takes_tables(const at::Tensor& self, const at::Tensor& table, bool interleaved) {
  struct Axes {
    int batch, head, position; // counted from the end, so that TND is BSND with no B
  };
  constexpr std::array<Axes, 3> kLayouts{{{4, 3, 2}, {4, 2, 3}, {3, 2, 4}}}; // BNSD, BSND, SBND
  const auto size = [](const at::Tensor& tensor, int axis) {
    return axis > tensor.dim() ? 1 : tensor.size(-axis);
  };
  return std::ranges::any_of(kLayouts, [&](const Axes& axes) {
    const std::int64_t batch = size(self, axes.batch);
    const std::int64_t heads = size(self, axes.head);
    const bool shared = size(table, axes.batch) == 1 && size(table, axes.head) == 1;
    return size(table, axes.position) == size(self, axes.position) && batch < kCountBound &&
           heads < kCountBound &&
           (interleaved ? shared && batch * heads < kCountBound
                        : shared || size(table, axes.batch) == batch);
  });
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
  check.chip_limit(self.size(-1) < kSizeBound, "a head size of 896 or more", "sizes below 896");
  check.chip_limit(
      chip_takes_tables(self, r1, interleaved),
      "this combination of input and table shapes",
      interleaved
          ? "in interleave mode, tables that broadcast over B and N, with B * N below 1000"
          : "tables that broadcast over B and N, over N or not at all, with B and N below 1000");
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
