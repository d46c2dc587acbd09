"""`tl.reduce` and `tl.associative_scan`, on the interpreter's own."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import ReduceOps, ScanOps

from .numerics import widened

_Function = Callable[..., Any]


class _Reduction(ReduceOps):
    def sum(self, input: Any) -> Any:
        """Halves are added in float32, since numpy's order would lose more than a chip's."""
        total = np.sum(widened(input.handle.data), axis=self.axis, keepdims=self.keep_dims)
        return self.to_tensor(total, input.dtype)


class _Scan(ScanOps):
    def cumsum(self, input: Any) -> Any:
        return [self.to_tensor(np.cumsum(widened(input.handle.data), self.axis), input.dtype)]


def table(callee: Callable[[Any], _Function]) -> list[tuple[Any, _Function]]:
    """Each original with its substitute."""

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

    return [(tl.reduce, reduce), (tl.associative_scan, scan)]


class _Combination(SimpleNamespace):
    """The interpreter compares it with the functions that numpy has, or else calls its `fn`."""

    def __init__(self, kernel: Any, callee: Callable[[Any], _Function]) -> None:
        super().__init__(kernel=tl.core._unwrap_if_constexpr(kernel), fn=callee(kernel))

    def __eq__(self, other: object) -> bool:
        return other is self.kernel
