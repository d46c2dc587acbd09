"""Marks device memory with what it is for. A block has its marks for the whole of its life.

Nothing here keeps a tensor alive, or runs for each call of a module.
"""

import enum
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch.nn import Module, Parameter
from torch.optim import Optimizer

from .. import _C
from .._compat.private import without_torch_function

_T = TypeVar("_T")


class Mark(enum.IntFlag):
    COMMUNICATED = 1  # MemoryPlan::kCommunicated
    PARAMETER = 2
    GRADIENT = 4
    STATE = 8
    OPTIMIZED = 16  # no Parameter, so a master copy, if there are any Parameters
    BUFFER = 32  # torch.compile makes an optimizer's state the buffers of a module too


def watch_modules() -> None:
    """A module is looked at when it dies, or else by `mark_the_living`."""
    Module.__del__ = _mark_module  # type: ignore[attr-defined]


def mark_the_living() -> None:
    for module in living(Module):
        _mark_module(module)


def stop_watching_modules() -> None:
    del Module.__del__  # type: ignore[attr-defined]


def mark_before_moving(apply: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(apply)
    def mark_and_apply(module: Module, *args: Any, **kwargs: Any) -> Any:
        _mark_module(module)
        return apply(module, *args, **kwargs)

    return mark_and_apply


def mark_optimizer(optimizer: Optimizer) -> None:
    for group in optimizer.param_groups:
        for tensor in group["params"]:
            _mark(tensor, Mark.PARAMETER if isinstance(tensor, Parameter) else Mark.OPTIMIZED)
            _mark_gradients(tensor)
    _mark(optimizer.state, Mark.STATE)


def living(kind: type[_T]) -> Iterator[_T]:
    gc.unfreeze()  # or frozen objects would be left out
    return (each for each in gc.get_objects() if issubclass(type(each), kind))


def _mark_module(module: Module) -> None:
    fields = vars(module)  # it may be half built
    _mark(fields.get("_buffers"), Mark.BUFFER)
    parameters = fields.get("_parameters")
    for parameter in dict.values(parameters) if isinstance(parameters, dict) else ():
        if parameter is not None:
            _mark([parameter, vars(parameter).get("ds_tensor")], Mark.PARAMETER)  # ZeRO-3's shard
            _mark_gradients(parameter)
    if type(module).__name__ == "DeepSpeedEngine":
        zero = getattr(fields.get("optimizer"), "__dict__", {})
        _mark(zero.get("grad_partitions_flat_buffer"), Mark.GRADIENT)


def _mark_gradients(tensor: torch.Tensor) -> None:
    with without_torch_function():
        gradient = tensor.grad if tensor.is_leaf else None
    _mark([gradient, vars(tensor).get("main_grad")], Mark.GRADIENT)  # the second is Megatron's


def _mark(value: object, mark: Mark) -> None:
    if isinstance(value, dict):
        value = list(value.values())
    elif isinstance(value, torch.Tensor) and hasattr(value, "__tensor_flatten__"):
        value = [getattr(value, name) for name in value.__tensor_flatten__()[0]]  # as a DTensor
    if isinstance(value, torch.Tensor):
        _C.mark_for_plan(value, mark)
    elif isinstance(value, (list, tuple)):
        for each in value:
            _mark(each, mark)
