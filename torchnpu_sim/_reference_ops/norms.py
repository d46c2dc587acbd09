"""RMS norms that are fused with something else."""

import torch
from torch import Tensor

from ..reference import require, require_floating, require_shape, widen
from .family import Family

ops = Family("norms")


def rms_norm(x: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    """Over gamma's axes, and not yet rounded: the result, and the reciprocal of the RMS."""
    require_floating(x=x)
    require_floating(gamma=gamma)
    first = x.dim() - gamma.dim()
    require(0 <= first < x.dim(), f"gamma must have rank 1 to {x.dim()}, but has {gamma.dim()}")
    require_shape("gamma", gamma, *x.shape[first:])
    x = widen(x)
    rstd = (x.square().mean([*range(first, x.dim())], keepdim=True) + epsilon).rsqrt()
    return x * rstd * gamma, rstd


def add_rms_norm(
    x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """As `rms_norm` of the sum, and then the sum in the operands' dtype."""
    require_floating(x1=x1, x2=x2)
    require_shape("x2", x2, *x1.shape)
    # CANN's kernel norms the rounded sum in float16, but not in bfloat16.
    total = widen(x1) + x2 if x1.dtype == torch.bfloat16 else x1 + x2
    return *rms_norm(total, gamma, epsilon), total.to(x1.dtype)


@ops.kernel
def npu_add_rms_norm(
    x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    y, rstd, total = add_rms_norm(x1, x2, gamma, epsilon)
    return y.to(x1.dtype), rstd, total


@ops.kernel
def npu_gemma_rms_norm(self: Tensor, gamma: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    require_floating(self=self)
    require_floating(gamma=gamma)
    y, rstd = rms_norm(self, 1 + widen(gamma), epsilon)
    return y.to(self.dtype), rstd
