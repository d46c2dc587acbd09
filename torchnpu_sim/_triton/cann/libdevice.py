"""`triton.language.extra.cann.libdevice`. Each function computes in float64 and rounds once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.language.core import builtin
from triton.language.math import (  # noqa: F401
    abs,
    ceil,
    cos,
    div_rn,
    erf,
    exp,
    exp2,
    fdiv,
    floor,
    fma,
    log,
    log2,
    rsqrt,
    sin,
    sqrt,
    sqrt_rn,
    umulhi,
)

from ..numerics import Array, numpy_dtype, rounded_toward_zero
from ..semantic import array_of, block

_Formula = Callable[..., Any]


def _elementwise(formula: _Formula, result: Any = None, *, exact: bool = False) -> Any:
    """`result` is the dtype, if not the first operand's. An `exact` formula gets the dtypes."""

    @builtin
    def function(*args: Any, _semantic: Any = None) -> Any:
        operands = [_semantic.to_tensor(arg) for arg in args]
        dtype = operands[0].dtype
        if not dtype.is_floating():
            raise ValueError(f"libdevice expects a floating-point operand, but got {dtype}.")
        kind = numpy_dtype(dtype) if exact else np.dtype(np.float64)
        values = formula(*(array_of(operand).astype(kind) for operand in operands))
        return block(values, dtype if result is None else result)

    return function


def _of_torch(function: Callable[[torch.Tensor], torch.Tensor]) -> _Formula:
    return lambda x: function(torch.from_numpy(x)).numpy()


def _gamma(x: Array) -> Array:
    sign = np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1)
    is_pole = (x < 0) & (x == np.floor(x))
    return np.where(is_pole, np.nan, sign * np.exp(_of_torch(torch.lgamma)(x)))


def _divide_toward_zero(x: Array, y: Array) -> Array:
    return rounded_toward_zero(np.asarray(x.astype(np.float64) / y), x.dtype)


def _round_half_away(x: Array) -> Array:
    return np.trunc(x) + np.trunc(2 * np.modf(x)[0])  # type: ignore[no-any-return]


acos = _elementwise(np.arccos)
acosh = _elementwise(np.arccosh)
asin = _elementwise(np.arcsin)
asinh = _elementwise(np.arcsinh)
atan = _elementwise(np.arctan)
atan2 = _elementwise(np.arctan2)
atanh = _elementwise(np.arctanh)
copysign = _elementwise(np.copysign)
cosh = _elementwise(np.cosh)
cyl_bessel_i0 = _elementwise(_of_torch(torch.i0))
div_rz = _elementwise(_divide_toward_zero, exact=True)
erfinv = _elementwise(_of_torch(torch.erfinv))
expm1 = _elementwise(np.expm1)
fast_dividef = _elementwise(np.divide)
fast_expf = _elementwise(np.exp)
finitef = isfinited = _elementwise(np.isfinite, tl.int1)
float_as_int = _elementwise(lambda x: x.astype(np.float32).view(np.int32), tl.int32, exact=True)
fmod = _elementwise(np.fmod)
gamma = _elementwise(_gamma)
hypot = _elementwise(np.hypot)
ilogb = _elementwise(lambda x: np.floor(np.log2(np.abs(x))))
isinf = _elementwise(np.isinf, tl.int1)
isnan = _elementwise(np.isnan, tl.int1)
ldexp = _elementwise(lambda x, power: x * np.exp2(power))
lgamma = _elementwise(_of_torch(torch.lgamma))
log10 = _elementwise(np.log10)
log1p = _elementwise(np.log1p)
nearbyint = rint = _elementwise(np.rint)
nextafter = _elementwise(np.nextafter, exact=True)
pow = _elementwise(np.power)
reciprocal = _elementwise(np.reciprocal)
relu = _elementwise(lambda x: np.maximum(x, 0))
round = _elementwise(_round_half_away)
signbit = _elementwise(np.signbit, tl.int1)
sinh = _elementwise(np.sinh)
tan = _elementwise(np.tan)
tanh = _elementwise(np.tanh)
trunc = _elementwise(np.trunc)
