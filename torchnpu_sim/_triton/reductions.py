"""Reductions and scans, on the interpreter's own."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import ReduceOps, ScanOps

from .numerics import widened
from .semantic import as_loaded, builder, semantic

_Function = Callable[..., Any]


class _Reduction(ReduceOps):
    def min_max(self, input: Any, val_reduce_op: Any, idx_reduce_op: Any = None) -> Any:
        """numpy's `nanmax` warns of a row that is all NaN."""
        quiet = {np.nanmax: np.fmax.reduce, np.nanmin: np.fmin.reduce}
        return super().min_max(input, quiet.get(val_reduce_op, val_reduce_op), idx_reduce_op)

    def sum(self, input: Any) -> Any:
        """Halves are added in float32, since numpy's order would lose more than a chip's."""
        total = np.sum(widened(input.handle.data), axis=self.axis, keepdims=self.keep_dims)
        return self.to_tensor(total, input.dtype)


class _Scan(ScanOps):
    def cumsum(self, input: Any) -> Any:
        return [self.to_tensor(np.cumsum(widened(input.handle.data), self.axis), input.dtype)]


def table(
    callee: Callable[[Any], _Function], original: Callable[[Any], _Function]
) -> list[tuple[Any, _Function]]:
    """Each function with its substitute. `original` gives what a substitute replaces."""

    def apply(kind: Any, input: Any, axis: Any, combine: Any, option: Any) -> Any:
        several = isinstance(input, (tuple, tl.tuple))
        values = tuple(input) if several else (input,)
        axis = tl.core._unwrap_if_constexpr(axis)
        if axis is not None:
            axis = tl.core._wrap_axis(axis, len(values[0].shape))
        results = kind(axis, _Combination(combine, callee), bool(option)).apply(values)
        return results if several else results[0]

    def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False, **_: Any) -> Any:
        return apply(_Reduction, input, axis, combine_fn, keep_dims)

    def scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False) -> Any:
        return apply(_Scan, input, axis, combine_fn, reverse)

    def largest(
        input: Any,
        axis: Any = None,
        return_indices: Any = False,
        return_indices_tie_break_left: Any = True,
        keep_dims: Any = False,
        propagate_nan: Any = False,
    ) -> Any:
        maximum = original(tl.max)
        result = maximum(input, axis, return_indices, return_indices_tie_break_left, keep_dims)
        if return_indices or not propagate_nan or not input.dtype.is_floating():
            return result
        has_nan = maximum(input != input, axis, keep_dims=keep_dims) != 0
        return semantic.where(has_nan, float("nan"), result)

    def total(input: Any, axis: Any = None, keep_dims: Any = False, dtype: Any = None) -> Any:
        """triton-ascend's ignores `dtype` and widens nothing."""
        input = as_loaded(input)
        if not input.dtype.is_int() or input.dtype.primitive_bitwidth >= 32:
            return original(tl.sum)(input, axis, keep_dims)
        exact = original(tl.sum)(input, axis, keep_dims, tl.int32)
        narrow = semantic.cast(exact, input.dtype)
        if not np.array_equal(exact.handle.data, narrow.handle.data):
            builder.checks.warn(
                f"tl.sum overflows {input.dtype}, which triton-ascend does not widen"
            )
        return exact if input.dtype.is_bool() else narrow  # its backend decides that case

    return [(tl.reduce, reduce), (tl.associative_scan, scan), (tl.max, largest), (tl.sum, total)]


class _Combination(SimpleNamespace):
    """The interpreter compares it with the functions that numpy has, or else calls its `fn`."""

    def __init__(self, kernel: Any, callee: Callable[[Any], _Function]) -> None:
        super().__init__(kernel=tl.core._unwrap_if_constexpr(kernel), fn=callee(kernel))

    def __eq__(self, other: object) -> bool:
        return other is self.kernel
