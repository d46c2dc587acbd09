"""Tells launches on the npu from the others, which stay Triton's own. It suits any release."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from .. import _unsimulated
from .._compat.private import breaks_graphs
from . import RELEASE


def tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    """Also those in tuples, in descriptors and behind `triton.reinterpret`."""
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, tuple):
            yield from tensors_in(value)
        elif isinstance(base := getattr(value, "base", None), torch.Tensor):
            yield base


def device_types_in(values: Iterable[Any]) -> set[str]:
    return {tensor.device.type for tensor in tensors_in(values)}


def name_of(kernel: Any) -> str:
    while not hasattr(kernel, "__name__") and hasattr(kernel, "fn"):
        kernel = kernel.fn
    return getattr(kernel, "__name__", "a Triton kernel")


def as_launcher(wrapper: Callable[..., Any], run: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo knows a kernel only where there is a GPU. Elsewhere it would trace into `run`."""
    reason = "a Triton launch on the simulated npu stays in a graph only within a custom operator"
    return breaks_graphs(functools.wraps(run)(wrapper), reason)


def refuse_npu_launches(reason: str) -> None:
    """Unadapted, Triton fails obscurely, or its interpreter gives wrong values."""

    def guard(run: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
            if "npu" in device_types_in((*args, *kwargs.values())):
                raise _unsimulated.limit(
                    name_of(kernel),
                    f"a launch on the npu needs Triton {RELEASE}, but {reason}. "
                    f"Run `pip install triton=={RELEASE} ml_dtypes`",
                )
            return run(kernel, *args, **kwargs)

        return as_launcher(guarded, run)

    for name in ("jit:JITFunction", "autotuner:Autotuner", "interpreter:InterpretedFunction"):
        with contextlib.suppress(Exception):  # what cannot be imported launches nothing
            kind = pkgutil.resolve_name(f"triton.runtime.{name}")
            kind.run = guard(kind.run)
