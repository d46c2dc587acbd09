"""torch_npu's two ways to compare. Each function describes the first difference, or returns None.

They work on the host, and reading a result is neither judged by the chip's rules nor reported.
"""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

import numpy as np
import torch

from torchnpu_sim._rules import without_chip_rules

_SCALARS = (Number, np.bool_)
_ARRAYS = (torch.Tensor, np.ndarray, np.generic)
_RTOL_DTYPES = (
    *("bool", "uint8", "uint16", "int8", "int16", "int32", "int64"),
    *("bfloat16", "float16", "float32", "float64"),
)


@without_chip_rules
def _on_host(value: Any) -> Any:
    is_tensor = isinstance(value, torch.Tensor)
    return value.detach().cpu().resolve_conj().resolve_neg() if is_tensor else value


def _first(differences: Iterable[str | None]) -> str | None:
    return next(filter(None, differences), None)


def relative_difference(x: Any, y: Any, prec: float, prec16: float, cast: bool) -> str | None:
    """For `assertRtolEqual`."""
    if isinstance(x, str) or isinstance(y, str):
        return "cannot compare strings"
    if isinstance(x, Sequence) and isinstance(y, Sequence):
        pairs = zip(x, y, strict=False)  # torch_npu does not compare the lengths
        return _first(relative_difference(a, b, prec, prec16, cast) for a, b in pairs)
    x, y = _on_host(x), _on_host(y)
    if isinstance(x, torch.Tensor) and isinstance(y, Sequence):
        y = torch.as_tensor(y, dtype=x.dtype, device="cpu")
    elif isinstance(x, Sequence) and isinstance(y, torch.Tensor):
        x = torch.as_tensor(x, dtype=y.dtype, device="cpu")

    if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor):
        x = x.to(y.dtype) if cast else x
    elif all(isinstance(value, (np.ndarray, *_SCALARS)) for value in (x, y)):
        x, y = np.asarray(x), np.asarray(y)
    else:
        return f"cannot compare a {type(x).__name__} with a {type(y).__name__}"

    dtype = str(x.dtype).removeprefix("torch.")
    if x.shape != y.shape:
        return f"shape error: {tuple(x.shape)} and {tuple(y.shape)}"
    if x.dtype != y.dtype:
        return f"dtype error: {x.dtype} and {y.dtype}"
    if dtype not in _RTOL_DTYPES:
        return f"cannot compare {dtype}, only {', '.join(_RTOL_DTYPES)}"
    if dtype == "bfloat16":
        is_close = torch.allclose(x, y, rtol=prec16, atol=prec16)
        return None if is_close else f"result error: not all elements are within {prec16}"
    if isinstance(x, torch.Tensor):
        x, y = x.numpy(), y.numpy()
    if dtype == "bool":
        return None if (x == y).all() else f"result error: {(x != y).sum()} of {x.size} differ"
    return _too_many_misses(x, y, *((prec16, 6e-8) if dtype == "float16" else (prec, 1e-9)))


def _too_many_misses(x: Any, y: Any, tolerance: float, epsilon: float) -> str | None:
    size = x.size
    may_miss = (x != y) | np.isinf(x)
    x, y = x[may_miss].astype(np.float64), y[may_miss].astype(np.float64)
    is_nan = np.isnan(x)
    if (is_nan != np.isnan(y)).any():
        return "result error: the NaNs are in different places"
    with np.errstate(all="ignore"):
        error = np.abs(x - y)  # NaN for equal infinities, which torch_npu counts as misses
        relative_error = error / (np.maximum(np.abs(x), np.abs(y)) + epsilon)
    misses = min(np.sum(~(is_nan | (e <= tolerance))) for e in (error, relative_error))
    if misses <= tolerance * size:
        return None
    return f"result error: {misses} of {size} elements differ by more than {tolerance}"


def absolute_difference(
    x: Any, y: Any, prec: float, allow_inf: bool, exact_dtype: bool
) -> str | None:
    """For `assertEqual`."""

    def of_pairs(first: list[Any], second: list[Any]) -> str | None:
        if len(first) != len(second):
            return f"the lengths differ: {len(first)} and {len(second)}"
        pairs = zip(first, second, strict=True)
        return _first(absolute_difference(a, b, prec, allow_inf, exact_dtype) for a, b in pairs)

    x, y = _on_host(x), _on_host(y)
    if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor):
        if exact_dtype and x.dtype != y.dtype:
            return f"the dtypes differ: {x.dtype} and {y.dtype}"
        return _tensor_difference(x, y, prec, allow_inf)
    if any(isinstance(v, _SCALARS) or (isinstance(v, _ARRAYS) and v.ndim == 0) for v in (x, y)):
        return _number_difference(_as_number(x), _as_number(y), prec, allow_inf)
    are_arrays = all(isinstance(v, np.ndarray) and v.dtype.kind in "biuf" for v in (x, y))
    if are_arrays and x.shape == y.shape:
        is_suspect = _may_differ(x, y, prec)  # only these go the slow way, one by one
        x, y = x[is_suspect], y[is_suspect]
    if isinstance(x, OrderedDict) and isinstance(y, OrderedDict):
        return of_pairs(list(x.items()), list(y.items()))
    if isinstance(x, dict) and isinstance(y, dict):
        if x.keys() != y.keys():
            return f"the keys differ: {list(x)} and {list(y)}"
        return of_pairs(list(x.values()), [y[key] for key in x])
    is_whole = any(isinstance(v, (str, bytes, set, frozenset)) for v in (x, y))
    if isinstance(x, Iterable) and isinstance(y, Iterable) and not is_whole:
        return of_pairs(list(x), list(y))
    return None if x == y else f"{x!r} != {y!r}"


def _may_differ(x: Any, y: Any, prec: float) -> Any:
    if "f" not in (x.dtype.kind, y.dtype.kind):
        return x != y
    with np.errstate(all="ignore"):
        return ~(np.abs(x.astype(np.float64) - y) <= prec)


def _as_number(value: Any) -> Any:
    is_array = isinstance(value, _ARRAYS)
    return value.item() if is_array and all(size == 1 for size in value.shape) else value


def _number_difference(x: Any, y: Any, prec: float, allow_inf: bool) -> str | None:
    if not all(isinstance(value, Number) for value in (x, y)):
        return f"{x!r} != {y!r}"
    if float("inf") in (abs(x), abs(y)):
        return None if allow_inf and x == y else f"{x} and {y}: an infinity needs allow_inf"
    return None if abs(x - y) <= prec else f"{x} and {y} differ by more than {prec}"


def _tensor_difference(
    x: torch.Tensor, y: torch.Tensor, prec: float, allow_inf: bool
) -> str | None:
    if x.shape != y.shape:
        return f"the shapes differ: {tuple(x.shape)} and {tuple(y.shape)}"
    if x.layout != y.layout:
        return f"the layouts differ: {x.layout} and {y.layout}"
    if x.numel() == 0:
        return None
    x, y = (t.dequantize() if t.is_quantized else t.to_dense() for t in (x, y))
    if any(t.is_floating_point() or t.is_complex() for t in (x, y)):
        wide = torch.complex128 if x.is_complex() or y.is_complex() else torch.float64
        # As in torch_npu, y is first rounded to the precision of x.
        y = y.to(x.dtype) if x.is_floating_point() and not y.is_complex() else y
        x, y = x.to(wide), y.to(wide)
        if not torch.equal(x.isnan(), y.isnan()):
            return "the NaNs are in different places"
        if not allow_inf and (x.isinf().any() or y.isinf().any()):
            return "an infinity needs allow_inf"
        error = torch.where(x.isnan() | (x == y), 0, (x - y).abs()).max().item()
    else:
        x, y = x.long(), y.long()
        error = torch.where(x == y, 0, (x.double() - y.double()).abs().clamp(min=1)).max().item()
    return None if error <= prec else f"the tensors differ by {error}, which is more than {prec}"
