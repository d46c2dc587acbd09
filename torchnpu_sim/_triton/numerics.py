"""Triton's dtypes as numpy's. Its interpreter has bfloat16 and float8 only as bits."""

from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from .. import _unsimulated

Array = npt.NDArray[Any]

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_FLOATS: dict[str, Any] = {
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e5": ml_dtypes.float8_e5m2,
    "bf16": ml_dtypes.bfloat16,
    "fp16": np.float16,
    "fp32": np.float32,
    "fp64": np.float64,
}
_DTYPES: dict[str, np.dtype[Any]] = {
    "int1": np.dtype(bool),
    **{name: np.dtype(name) for name in _INTEGERS},
    **{name: np.dtype(kind) for name, kind in _FLOATS.items()},
}
_NARROW_FLOATS = {_DTYPES[name] for name in _FLOATS if _DTYPES[name].itemsize < 4}


def numpy_dtype(triton_type: Any) -> np.dtype[Any]:
    """Of the elements, if it is a block's type."""
    scalar = triton_type.scalar
    if scalar.is_ptr():
        return _DTYPES["uint64"]
    if scalar.name not in _DTYPES:
        raise _unsimulated.limit("triton", f"the dtype {scalar.name} is not simulated")
    return _DTYPES[scalar.name]


def widened(data: Array) -> Array:
    """In float32, if it is in a narrower float."""
    return data.astype(np.float32) if data.dtype in _NARROW_FLOATS else data


def rounded_toward_zero(data: Array, dtype: np.dtype[Any]) -> Array:
    nearest = data.astype(dtype)
    went_outward = np.abs(nearest.astype(np.float64)) > np.abs(data.astype(np.float64))
    bits = nearest.view(f"u{dtype.itemsize}")
    return (bits - went_outward.astype(bits.dtype)).view(dtype)  # type: ignore[no-any-return]


def poison(shape: tuple[int, ...], triton_type: Any) -> Array:
    """NaN, or a telling integer: the bytes of csrc/device/poison.h."""
    dtype = numpy_dtype(triton_type)
    byte = 0xFF if triton_type.scalar.is_floating() else 1 if dtype.kind == "b" else 0xA5
    return np.full(shape, np.full(dtype.itemsize, byte, np.uint8).view(dtype)[0])
