"""Stand-ins for the functions that only the compiler knows, and for triton-ascend's forms."""

import builtins
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import triton.language as tl

from .. import _C
from .builder import unsupported
from .cann import extension
from .numerics import poison
from .semantic import block, builder, semantic

_Function = Callable[..., Any]

# Triton has them for float32 and float64 only.
_ALSO_FOR_HALVES = "ceil cos div_rn erf exp exp2 floor log log2 rsqrt sin sqrt sqrt_rn"


def table() -> list[tuple[Any, _Function]]:
    """Each original with its substitute."""
    mathematics = [getattr(tl.math, name) for name in _ALSO_FOR_HALVES.split()]
    return [
        (range, _loop),
        (tl.range, _loop),
        (extension.parallel, _loop),
        (tl.static_range, _static_loop),
        (min, functools.partial(_extreme, builtins.min, tl.minimum)),
        (max, functools.partial(_extreme, builtins.max, tl.maximum)),
        (tl.static_assert, _static_assert),
        (tl.static_print, print),
        (tl.multiple_of, _hinted),
        (tl.max_contiguous, _hinted),
        (tl.max_constancy, _hinted),
        (tl.dot_scaled, unsupported("tl.dot_scaled")),
        (tl.map_elementwise, unsupported("tl.map_elementwise")),
        (tl.cdiv, _ceiling_quotient),
        (tl.load, _load),
        (tl.dot, _dot),
        (tl.cast, functools.partial(extension.cast, _semantic=semantic)),
        *((function, functools.partial(_in_float32, function)) for function in mathematics),
    ]


def _bounds(arg1: Any, arg2: Any, step: Any) -> list[Any]:
    first, last = (0, arg1) if arg2 is None else (arg1, arg2)
    return [first, last, 1 if step is None else step]


def _loop(arg1: Any, arg2: Any = None, step: Any = None, *more: Any, **hints: Any) -> Iterator[Any]:
    """Its variable is a tensor, of the widest type among the bounds."""
    bounds = [semantic.to_tensor(bound) for bound in _bounds(arg1, arg2, step)]
    if not all(bound.dtype.is_int() for bound in bounds):
        raise TypeError("The bounds and the step of a loop must be integers.")
    if isinstance(step, tl.tensor) and operator.index(step) < 0:
        builder.checks.warn("a loop counts down only with a constexpr step; this one is skipped")
        return iter(())
    dtype = functools.reduce(semantic.integer_promote_impl, (bound.dtype for bound in bounds))
    return (block(index, dtype) for index in range(*map(operator.index, bounds)))


def _static_loop(arg1: Any, arg2: Any = None, step: Any = None) -> range:
    return range(*_bounds(arg1, arg2, step))


def _extreme(of_numbers: _Function, of_tensors: _Function, *values: Any, **options: Any) -> Any:
    if any(isinstance(value, tl.tensor) for value in values):
        pairwise = functools.partial(of_tensors, **options, _semantic=semantic)
        return functools.reduce(pairwise, values)
    return of_numbers(*values)


def _static_assert(cond: Any, msg: str = "") -> None:
    if not cond:
        raise AssertionError(f"tl.static_assert failed. {msg}".strip())


def _hinted(input: Any, values: Any) -> Any:
    return input


def _ceiling_quotient(x: Any, div: Any) -> Any:
    """triton-ascend's takes floats too."""
    x, div = tl.core._unwrap_if_constexpr((x, div))
    if not isinstance(x, tl.tensor) and not isinstance(div, tl.tensor):
        return int(-(-x // div))
    x, div = semantic.to_tensor(x), semantic.to_tensor(div)
    if x.dtype.is_int() and div.dtype.is_int():
        return (x + (div - 1)) // div
    return semantic.cast(_in_float32(tl.ceil, x / div), x.dtype)


def _load(
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    *args: Any,
    care_padding: Any = True,
    **kwargs: Any,
) -> Any:
    """Without `care_padding`, masked lanes are uninitialised memory on a chip."""
    mask, other = tl.core._unwrap_if_constexpr((mask, other))
    if mask is not None and other is None and not care_padding and _C.settings().sanitize:
        dtype = pointer.dtype.element_ty
        other = block(poison((), dtype), dtype)
    return tl.load(pointer, mask, other, *args, **kwargs, _semantic=semantic)


def _dot(*args: Any, **kwargs: Any) -> Any:
    builder.checks.on_dot(bool(kwargs.get("allow_tf32")))
    return tl.dot(*args, **kwargs, _semantic=semantic)


def _in_float32(function: _Function, x: Any, y: Any = None) -> Any:
    x, y = tl.core._unwrap_if_constexpr((x, y))
    operands = [semantic.to_tensor(x)] if y is None else semantic.binary_op_type_checking_impl(x, y)
    dtype = operands[0].dtype
    if not (dtype.is_fp16() or dtype.is_bf16()):
        return function(*operands, _semantic=semantic)
    wide = (semantic.cast(operand, tl.float32) for operand in operands)
    return semantic.cast(function(*wide, _semantic=semantic), dtype)
