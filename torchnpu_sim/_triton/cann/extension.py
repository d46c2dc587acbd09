"""`triton.language.extra.cann.extension`."""

import operator
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import triton.language as tl
from triton.language.core import _unwrap_if_constexpr, builtin

from ... import _unsimulated
from ..numerics import Array, numpy_dtype, poison, widened
from ..semantic import array_of, block, builder
from .libdevice import atan2, finitef, isfinited  # noqa: F401

# They depend on how the compiler maps a program to cores and buffers, or are not written yet.
_UNSIMULATED = (
    "copy copy_from_ub_to_l1 custom fixpipe gather_out_to_ub index_put index_select_simd "
    "register_custom_op scatter_ub_to_out sub_vec_id sub_vec_num sync_block_all sync_block_set "
    "sync_block_wait"
)


def _indices(
    whole: Array, offsets: Sequence[Any], sizes: Sequence[Any], strides: Sequence[Any]
) -> tuple[tuple[Array, ...], bool]:
    """An open mesh, and whether all of it is within `whole`."""
    if not len(offsets) == len(sizes) == len(strides) == whole.ndim:
        raise ValueError(f"A slice of this block needs {whole.ndim} offsets, sizes and strides.")
    axes = [
        operator.index(offset) + operator.index(stride) * np.arange(operator.index(size))
        for offset, size, stride in zip(offsets, sizes, strides, strict=True)
    ]
    fits = all(a.min() >= 0 and a.max() < n for a, n in zip(axes, whole.shape, strict=True))
    return np.ix_(*axes), fits


def _extract(name: str, source: Any, *where: Sequence[Any]) -> Array:
    whole = array_of(source)
    mesh, fits = _indices(whole, *where)
    if fits:
        return whole[mesh]
    builder.checks.warn(f"{name} reads outside its block; those lanes get poison")
    padded = poison(tuple(size + 1 for size in whole.shape), source.dtype)
    padded[tuple(map(slice, whole.shape))] = whole
    return padded[tuple(np.clip(a, -1, n) for a, n in zip(mesh, whole.shape, strict=True))]  # type: ignore[no-any-return]


@builtin
def extract_slice(ful: Any, offsets: Any, sizes: Any, strides: Any, _semantic: Any = None) -> Any:
    return block(_extract("extract_slice", ful, offsets, sizes, strides), ful.dtype)


@builtin
def get_element(src: Any, indice: Any, _semantic: Any = None) -> Any:
    ones = [1] * len(indice)
    return block(_extract("get_element", src, indice, ones, ones).reshape(()), src.dtype)


@builtin
def insert_slice(
    ful: Any, sub: Any, offsets: Any, sizes: Any, strides: Any, _semantic: Any = None
) -> Any:
    whole, part = array_of(ful).copy(), array_of(sub)
    mesh, fits = _indices(whole, offsets, sizes, strides)
    shape = tuple(axis.size for axis in mesh)
    if part.shape != shape or sub.dtype != ful.dtype:
        raise ValueError(
            f"insert_slice expects {ful.dtype} of shape {shape}, "
            f"but got {sub.dtype} of shape {part.shape}."
        )
    if not fits:
        start = [operator.index(offset) for offset in offsets]
        particulars = f"a slice of {shape} at {start} does not fit {whole.shape}"
        raise builder.checks.error("insert_slice writes outside its block", particulars)
    whole[mesh] = part
    return block(whole, ful.dtype)


@builtin
def sort(ptr: Any, dim: Any = -1, descending: Any = False, _semantic: Any = None) -> Any:
    values = widened(array_of(ptr))
    if operator.index(dim) not in (-1, values.ndim - 1):
        raise ValueError("triton-ascend sorts along the last axis only.")
    ascending = np.sort(values)
    return block(ascending[..., ::-1] if descending else ascending, ptr.dtype)


@builtin
def flip(ptr: Any, dim: Any = -1, _semantic: Any = None) -> Any:
    return block(np.flip(array_of(ptr), operator.index(dim)), ptr.dtype)


@builtin
def cast(
    input: Any,
    dtype: Any,
    fp_downcast_rounding: Any = None,
    bitcast: Any = False,
    overflow_mode: Any = None,
    _semantic: Any = None,
) -> Any:
    input, dtype = _semantic.to_tensor(input), _unwrap_if_constexpr(dtype)
    mode = _unwrap_if_constexpr(overflow_mode)
    if mode not in (None, "trunc", "saturate"):
        raise ValueError(f"overflow_mode is 'trunc' or 'saturate', but got {mode!r}.")
    if mode == "saturate" and not bitcast and dtype.is_int() and not dtype.is_bool():
        return block(_saturated(widened(array_of(input)), numpy_dtype(dtype)), dtype)
    return tl.cast(input, dtype, fp_downcast_rounding, bitcast, _semantic=_semantic)


def _saturated(values: Array, dtype: np.dtype[Any]) -> Array:
    limits = np.iinfo(dtype)
    result = np.where(values >= limits.max, dtype.type(limits.max), values.astype(dtype))
    return np.where(values <= limits.min, dtype.type(limits.min), result)


@builtin
def compile_hint(ptr: Any, hint_name: Any, hint_val: Any = None, _semantic: Any = None) -> None:
    if _unwrap_if_constexpr(hint_name) in ("bitwise_mask", "overflow_mode"):
        raise _unsimulated.limit("compile_hint", f"the hint {hint_name} changes values")


@builtin
def multibuffer(src: Any, size: Any, _semantic: Any = None) -> None:
    """A hint, which changes no value."""


class parallel(tl.range):
    def __init__(self, *args: Any, bind_sub_block: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)


class scope:
    """Places its statements on a kind of core. Here they run in the program's order."""

    def __init__(self, core_mode: Any = None, **hints: Any) -> None:
        if _unwrap_if_constexpr(core_mode) not in (None, "cube", "vector"):
            raise ValueError(f"core_mode is 'cube' or 'vector', but got {core_mode!r}.")

    def __enter__(self) -> "scope":
        return self

    def __exit__(self, *error: object) -> None:
        pass


def _refusing(name: str) -> Any:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise _unsimulated.limit(f"extension.{name}", "it is not simulated")

    return refuse


globals().update({name: _refusing(name) for name in _UNSIMULATED.split()})
