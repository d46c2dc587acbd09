"""SparseFillEmptyRows. See docs/operators/sparse_fill_empty_rows.md."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._compat import private
from .._sparse_fill_empty_rows import SparseFillEmptyRowsResult, TensorRange, _Ranges
from .registration import Gradients, register

_FORWARD = torch.ops.npu.sparse_fill_empty_rows.default
_BACKWARD = torch.ops.npu._sparse_fill_empty_rows_backward.default
_MAX_RANK = 25
_INT64 = torch.iinfo(torch.int64)


def sparse_fill_empty_rows(
    indices: Tensor,
    values: Tensor,
    dense_shape: Tensor | Sequence[int | torch.SymInt],
    default_value: Tensor | complex,
) -> SparseFillEmptyRowsResult:
    """Gives each empty row of a sparse tensor the entry `[row, 0, ..., 0]` = `default_value`.

    `indices` is int64 `[N, rank]` and `values` is `[N]`. The entries come out grouped by row, and
    keep their order within a row. Gradients flow to `values` and `default_value`.
    """
    for name, tensor in (("indices", indices), ("values", values)):
        if not isinstance(tensor, Tensor):
            raise TypeError(_message(f"{name} must be a tensor, not {type(tensor).__name__}"))
        if tensor.device.type != "npu":
            raise RuntimeError(_message(f"{name} must be on an npu, but is on {tensor.device}"))
    extents = None
    if not isinstance(dense_shape, Tensor):
        extents = _extents(dense_shape)
        dense_shape = _upload(extents, torch.int64, indices.device)
    if not isinstance(default_value, Tensor):
        default_value = _upload(_fitted(default_value, values.dtype), values.dtype, values.device)
    result = SparseFillEmptyRowsResult(*_FORWARD(indices, values, dense_shape, default_value))
    if extents and torch.compiler.is_compiling():
        _tell_graph_the_rows(result, extents[0])
    return result


def infer_sparse_fill_empty_rows(
    indices: Tensor | TensorRange,
    values: Tensor | TensorRange,
    dense_shape: Tensor | Sequence[int],
    default_value: Tensor | TensorRange,
) -> _Ranges:
    """The range of each output of `sparse_fill_empty_rows`, as CANN's graph engine infers it.

    CANN takes the number of dense elements as the largest output length. Duplicates or a zero
    extent exceed that, so do not size a buffer from it: the true bound is `N + dense_shape[0]`.
    """
    indices, values = _range_of("indices", indices), _range_of("values", values)
    default_value = _range_of("default_value", default_value)
    _check_dtype("indices", indices.dtype, torch.int64)
    if isinstance(dense_shape, Tensor):
        _check_dtype("dense_shape", dense_shape.dtype, torch.int64)
    _check_dtype("default_value", default_value.dtype, values.dtype)
    smallest, largest = indices.min_shape, indices.max_shape
    if smallest is None or largest is None or (len(smallest), len(largest)) != (2, 2):
        raise ValueError(_message(f"indices must be 2-D, but ranges from {smallest} to {largest}"))
    extents = _constant_extents(dense_shape)
    elements = math.prod(extents)
    if elements > _INT64.max:
        raise ValueError(_message(f"the product of dense_shape {extents} overflows int64"))
    shortest = min(elements, 1)
    return _Ranges(
        TensorRange((shortest, largest[1]), (elements, largest[1]), torch.int64),
        TensorRange((shortest,), (elements,), values.dtype),
        TensorRange((extents[0],), (extents[0],), torch.bool),
        TensorRange((smallest[0],), (largest[0],), torch.int64),
    )


def _message(cause: str) -> str:
    return f"sparse_fill_empty_rows: {cause}"


def _tell_graph_the_rows(result: SparseFillEmptyRowsResult, rows: int | torch.SymInt) -> None:
    from torch.fx.experimental.symbolic_shapes import has_static_value  # slow to import

    if has_static_value(rows):  # see Note [Symbolic lower bounds]
        count = result.reverse_index_map.shape[0]
        torch._check(result.empty_row_indicator.shape[0] == rows)
        torch._check(result.y_values.shape[0] >= rows)
        torch._check(result.y_values.shape[0] <= count + rows)


def _upload(data: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A copy, because no chip has a fill kernel for every dtype."""
    return torch.tensor(data, dtype=dtype, device="cpu").to(device, non_blocking=True)


def _extents(dense_shape: Sequence[Any]) -> list[Any]:
    if not isinstance(dense_shape, Sequence) or not all(
        isinstance(extent, (numbers.Integral, torch.SymInt)) for extent in dense_shape
    ):
        cause = f"dense_shape must be a tensor or a sequence of ints, but is {dense_shape!r}"
        raise TypeError(_message(cause))
    for extent in dense_shape:
        if not isinstance(extent, torch.SymInt) and not _INT64.min <= extent <= _INT64.max:
            raise ValueError(_message(f"the extent {extent} of dense_shape overflows int64"))
    return list(dense_shape)


def _fitted(number: Any, dtype: torch.dtype) -> Any:
    """Refuses what a conversion would wrap, truncate or make infinite. Rounding is fine."""
    if isinstance(number, np.generic):
        number = number.item()
    if not isinstance(number, (int, float, complex, torch.SymInt, torch.SymFloat)):
        cause = f"default_value must be a tensor or a number, not {type(number).__name__}"
        raise TypeError(_message(cause))
    value: Any = number
    parts = (value.real, value.imag) if isinstance(number, complex) else (value,)
    is_integral = not (dtype.is_floating_point or dtype.is_complex)
    if len(parts) == 2 and not dtype.is_complex:
        fits = False
    elif not is_integral:
        fits = not any(torch.finfo(dtype).max < abs(part) < math.inf for part in parts)
    elif dtype == torch.bool:
        fits = value in (0, 1)
    else:
        fits = value % 1 == 0 and torch.iinfo(dtype).min <= value <= torch.iinfo(dtype).max
    if not fits:
        raise ValueError(_message(f"default_value {number} does not fit values of {dtype}"))
    return int(value) if isinstance(value, float) and is_integral else number


def _range_of(name: str, operand: Tensor | TensorRange) -> TensorRange:
    if isinstance(operand, Tensor):
        return TensorRange(tuple(operand.shape), tuple(operand.shape), operand.dtype)
    if not isinstance(operand, TensorRange):
        cause = f"{name} must be a tensor or a TensorRange, not {type(operand).__name__}"
        raise TypeError(_message(cause))
    return operand


def _check_dtype(name: str, dtype: torch.dtype, expected: torch.dtype) -> None:
    if dtype != expected:
        raise ValueError(_message(f"{name} must be {expected}, but is {dtype}"))


def _constant_extents(dense_shape: Tensor | Sequence[int]) -> list[int]:
    if isinstance(dense_shape, TensorRange) or getattr(dense_shape, "is_meta", False):
        raise ValueError(_message("inference needs the values of dense_shape"))
    if isinstance(dense_shape, Tensor) and dense_shape.dim() != 1:
        raise ValueError(_message(f"dense_shape must be 1-D, but is {dense_shape.dim()}-D"))
    if isinstance(dense_shape, (Tensor, Sequence)) and not 1 <= len(dense_shape) <= _MAX_RANK:
        cause = f"dense_shape must have 1 to {_MAX_RANK} elements, but has {len(dense_shape)}"
        raise ValueError(_message(cause))
    listed = dense_shape.tolist() if isinstance(dense_shape, Tensor) else _extents(dense_shape)
    extents = [operator.index(extent) for extent in listed]
    if min(extents) < 0:
        raise ValueError(_message(f"dense_shape must not be negative, but is {extents}"))
    return extents


def _forward_fake(
    indices: Tensor, values: Tensor, dense_shape: Tensor, default_value: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    # The kernel checks everything else when the graph runs.
    torch._check(indices.dim() == 2, lambda: _message("indices must be 2-D"))
    count, rank = indices.shape
    context = torch.library.get_ctx()
    rows, length = context.new_dynamic_size(), context.new_dynamic_size()
    # Note [Symbolic lower bounds]
    # Tracing takes every symbolic input size to be at least 2. `length >= count` is true, but
    # would leave an assertion in the graph that fails for an output of length 0 or 1.
    torch._check(length >= rows)
    torch._check(length <= count + rows)
    return (
        indices.new_empty(length, rank),
        values.new_empty(length),
        indices.new_empty(rows, dtype=torch.bool),
        indices.new_empty(count),
    )


def _backward_fake(reverse_index_map: Tensor, grad_y_values: Tensor) -> tuple[Tensor, Tensor]:
    return grad_y_values.new_empty(reverse_index_map.shape), grad_y_values.new_empty(())


def _save_forward(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
    ctx.set_materialize_grads(False)  # or the three index outputs would get zeros
    ctx.save_for_backward(output[3])


def _differentiate_forward(ctx: Any, *grads: Tensor | None) -> Gradients:
    grad_values, grad_default_value = _BACKWARD(*ctx.saved_tensors, grads[1])
    return None, grad_values, None, grad_default_value


def _save_backward(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.length = inputs[1].shape[0]


def _differentiate_backward(ctx: Any, values: Tensor, default: Tensor) -> Gradients:
    """The forward again, on a vector that has a row for each position of the output."""
    (positions,) = ctx.saved_tensors
    shape = positions.new_full((1,), ctx.length)
    filled: Tensor = _FORWARD(positions.unsqueeze(1), values, shape, default)[1]
    torch._check(filled.shape[0] == ctx.length)
    return None, filled


register(_FORWARD, _forward_fake, _differentiate_forward, setup_context=_save_forward)
register(_BACKWARD, _backward_fake, _differentiate_backward, setup_context=_save_backward)
# Lets torch.export.save store a program that returns the tuple.
private.register_namedtuple(
    SparseFillEmptyRowsResult, serialized_type_name="torchnpu_sim.SparseFillEmptyRowsResult"
)
