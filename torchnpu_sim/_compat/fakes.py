"""Has tracing predict what a chip's kernels take and give: see Note [Departures] in csrc/launch.

A traced `reshape` becomes a `view` wherever the fake tensors' strides allow one, so they must be
the real ones.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _C
from .._rules import count_mixed_devices
from . import private
from .private import Operator

Dispatch = Callable[..., Any]

_CHANNELS_LAST = (torch.channels_last, torch.channels_last_3d)
_MIXABLE = {torch.float16, torch.bfloat16, torch.float32}


class _Thread(threading.local):
    in_kernel = False  # the parts of a fake kernel are no calls of the device


_thread = _Thread()


def _is_dense_npu(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.device.type, value.layout) == ("npu", torch.strided)


def _contiguous_copy(tensor: Tensor) -> Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)


def _departures_of(op: Operator, args: Any) -> "_C.Departures | None":
    on_npu = private.is_aten_kernel(op) and any(map(_is_dense_npu, private.tree_leaves(args)))
    return _C.Departures(*private.names_of(op)) if on_npu and _C.follows_a_real_chip() else None


def _as_torch_takes(chip: "_C.Departures", args: list[Any], kwargs: dict[str, Any]) -> None:
    """Changes the arguments in place. Fake tensors have no values to keep."""
    tensors = {index: each for index, each in enumerate(args) if isinstance(each, Tensor)}
    for index in chip.int32_arguments:
        if index in tensors and tensors[index].dtype == torch.int32:
            args[index] = tensors[index].long()
    if chip.mixes_floats and {each.dtype for each in tensors.values()} <= _MIXABLE:
        args[: len(tensors)] = (each.to(args[0].dtype) for each in tensors.values())
    if chip.broadcasts_batch and args[0].dim() == args[1].dim() == 3:
        batch = torch.broadcast_shapes(args[0].shape[:1], args[1].shape[:1])
        args[:2] = (each.expand(*batch, -1, -1) for each in args[:2])
    if chip.drops_keepdim and args[1:] == [None, True]:
        del args[1:]
    if chip.ignores_memory_format and kwargs.get("memory_format") in _CHANNELS_LAST:
        kwargs["memory_format"] = torch.contiguous_format


def _has_only_integers(op: Operator, args: list[Any], kwargs: dict[str, Any]) -> bool:
    """Of a call that writes nothing and names no dtype; tracing makes the others so."""
    tensors = [each for each in args if isinstance(each, Tensor)]
    is_plain = kwargs.get("dtype") is None and not any(a.is_write for a in private.arguments_of(op))
    return is_plain and not any(each.is_floating_point() or each.is_complex() for each in tensors)


def _as_the_chip_gives(chip: "_C.Departures", result: Tensor) -> Tensor:
    if chip.gives_int32_indices and result.dtype == torch.int64:
        result = result.int()
    if chip.has_contiguous_results and _is_dense_npu(result) and not private.is_contiguous(result):
        result = _contiguous_copy(result)
    return result


def predict_the_chip(dispatch: Dispatch) -> Dispatch:
    """For FakeTensorMode."""

    @functools.wraps(dispatch)
    def wrapper(mode: Any, op: Operator, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        chip = None if _thread.in_kernel else _departures_of(op, args)
        if chip is None:
            return dispatch(mode, op, types, args, kwargs or {})
        args, kwargs = list(args), dict(kwargs or {})
        _thread.in_kernel = chip.is_one_kernel
        try:
            with mode:
                _as_torch_takes(chip, args, kwargs)
                if chip.takes_integers and _has_only_integers(op, args, kwargs):
                    return op(args[0].double(), *args[1:], **kwargs).to(args[0].dtype)
            results = dispatch(mode, op, types, tuple(args), kwargs)
            return private.map_tensors(functools.partial(_as_the_chip_gives, chip), results)
        finally:
            _thread.in_kernel = False

    return wrapper


def count_mismatches(initialise: Dispatch) -> Dispatch:
    """For the error of fake tensors on different devices."""

    @functools.wraps(initialise)
    def wrapper(error: Exception, op: Operator, *devices: torch.device) -> None:
        initialise(error, op, *devices)
        if any(device.type == "npu" for device in devices):
            count_mixed_devices(op.name(), *devices)

    return wrapper


def keep_written_strides(dispatch: Dispatch) -> Dispatch:
    """For FunctionalTensorMode, which would give the operand of `add_` the strides of `add`."""

    @functools.wraps(dispatch)
    def wrapper(mode: Any, op: Operator, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        written = private.tree_leaves(args[0]) if _writes_values_in_place(op) else []
        if not any(map(_is_strided_on_a_chip, written)):
            return dispatch(mode, op, types, args, kwargs)
        with mode:
            spares = private.map_tensors(_contiguous_copy, args[0])
            result = op(spares, *args[1:], **(kwargs or {}))
            for operand, spare in zip(written, private.tree_leaves(spares), strict=True):
                operand.copy_(spare)
        return args[0] if result is spares else result

    return wrapper


def suggest_contiguous(suggest: Dispatch) -> Dispatch:
    """For the decompositions that stand in for a chip's kernels."""

    @functools.wraps(suggest)
    def suggest_memory_format(tensor: Any) -> Any:
        on_a_chip = _is_dense_npu(tensor) and _C.follows_a_real_chip()
        return torch.contiguous_format if on_a_chip else suggest(tensor)

    return suggest_memory_format


def _writes_values_in_place(op: Operator) -> bool:
    if not private.is_aten_kernel(op) or op is torch.ops.aten.copy_.default:
        return False
    writes_first = any(each.is_write for each in private.arguments_of(op)[:1])
    return writes_first and torch.Tag.inplace_view not in op.tags


def _is_strided_on_a_chip(value: Any) -> bool:
    return _is_dense_npu(value) and not private.is_contiguous(value) and _C.follows_a_real_chip()
