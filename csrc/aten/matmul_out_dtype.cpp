// The `out_dtype=` forms of the matrix products, which torch leaves to each accelerator.

#include <ATen/ExpandUtils.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/baddbmm.h>
#include <torch/library.h>
#include <torchnpu_sim/launch.h>
#include <torchnpu_sim/registration.h>

#include "aten/out_argument.h"
#include "launch/half/float32_call.h"
#include "launch/half/product.h"

namespace torchnpu_sim {
namespace {

using at::Scalar;
using at::ScalarType;
using at::Tensor;

/// beta * addend + alpha * (left @ right), computed in `dtype`.
struct Product {
  const char* name;
  std::int64_t rank; // 3 for a batch
  Tensor left;
  Tensor right;
  ScalarType dtype;
  Tensor addend = {};
  Scalar beta = 0;
  Scalar alpha = 1;

  at::DimVector checked_shape() const {
    TORCH_CHECK(
        left.dim() == rank && right.dim() == rank && left.size(-1) == right.size(-2) &&
            (rank == 2 || left.size(0) == right.size(0)),
        c10::str(name, ": shapes ", left.sizes(), " and ", right.sizes(), " cannot be multiplied"));
    const ScalarType given = left.scalar_type();
    TORCH_CHECK(
        right.scalar_type() == given,
        c10::str(name, ": the matrices must have one dtype, but got ", given),
        c10::str(" and ", right.scalar_type()));
    TORCH_CHECK(
        dtype == given || (dtype == at::kFloat && (given == at::kHalf || given == at::kBFloat16)),
        c10::str(name, ": out_dtype must be the matrices' dtype, or float32 for float16 and "),
        c10::str("bfloat16, but got ", dtype, " for ", given));
    at::DimVector shape(left.sizes());
    shape.back() = right.size(-1);
    if (addend.defined()) {
      TORCH_CHECK(
          addend.scalar_type() == dtype || addend.scalar_type() == given,
          c10::str(name, ": the input must have out_dtype or the matrices' dtype, but has "),
          addend.scalar_type());
      TORCH_CHECK(
          at::is_expandable_to(addend.sizes(), shape),
          c10::str(name, ": the input's shape ", addend.sizes(), " does not broadcast to "),
          at::IntArrayRef(shape));
    }
    return shape;
  }

  Tensor& write_to(Tensor& out) const {
    prepare_out(name, out, checked_shape(), dtype);
    Launch launch(name, left.device());
    Tensor result = launch.output(out);
    const Tensor start = addend.defined() ? launch.input(addend) : result; // unread if beta is 0
    const MatrixProduct product{launch.input(left), launch.input(right), start, beta, alpha};
    if (is_16_bit_float(left.scalar_type()) && left.numel() > 0 && right.numel() > 0 &&
        follows_a_real_chip()) {
      product.accumulate_into(result);
    } else if (rank == 2) {
      at::addmm_out(
          result, start.to(dtype), product.left.to(dtype), product.right.to(dtype), beta, alpha);
    } else {
      at::baddbmm_out(
          result, start.to(dtype), product.left.to(dtype), product.right.to(dtype), beta, alpha);
    }
    return out;
  }

  Tensor compute() const {
    Tensor out = empty(checked_shape(), left.options().dtype(dtype));
    return write_to(out);
  }
};

/// The four kernels of one rank.
template <int Rank>
struct Kernels {
  static constexpr const char* kPlain = Rank == 2 ? "aten::mm" : "aten::bmm";
  static constexpr const char* kAdding = Rank == 2 ? "aten::addmm" : "aten::baddbmm";

  static Tensor plain(const Tensor& left, const Tensor& right, ScalarType dtype) {
    return Product{kPlain, Rank, left, right, dtype}.compute();
  }
  static Tensor& plain_out(const Tensor& left, const Tensor& right, ScalarType dtype, Tensor& out) {
    return Product{kPlain, Rank, left, right, dtype}.write_to(out);
  }
  static Tensor adding(
      const Tensor& addend,
      const Tensor& left,
      const Tensor& right,
      ScalarType dtype,
      const Scalar& beta,
      const Scalar& alpha) {
    return Product{kAdding, Rank, left, right, dtype, addend, beta, alpha}.compute();
  }
  static Tensor& adding_out(
      const Tensor& addend,
      const Tensor& left,
      const Tensor& right,
      ScalarType dtype,
      const Scalar& beta,
      const Scalar& alpha,
      Tensor& out) {
    return Product{kAdding, Rank, left, right, dtype, addend, beta, alpha}.write_to(out);
  }
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("mm.dtype", launched(TORCH_FN(Kernels<2>::plain)));
  m.impl("mm.dtype_out", launched(TORCH_FN(Kernels<2>::plain_out)));
  m.impl("addmm.dtype", launched(TORCH_FN(Kernels<2>::adding)));
  m.impl("addmm.dtype_out", launched(TORCH_FN(Kernels<2>::adding_out)));
  m.impl("bmm.dtype", launched(TORCH_FN(Kernels<3>::plain)));
  m.impl("bmm.dtype_out", launched(TORCH_FN(Kernels<3>::plain_out)));
  m.impl("baddbmm.dtype", launched(TORCH_FN(Kernels<3>::adding)));
  m.impl("baddbmm.dtype_out", launched(TORCH_FN(Kernels<3>::adding_out)));
}

} // namespace
} // namespace torchnpu_sim
