"""The reference again, without the rounding errors of the CPU's 16-bit kernels."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .. import _C
from .._compat.private import names_of
from .copying import CPU, NARROW_FLOATS, Copier
from .run import Run


class _AccumulateAsDevice(TorchDispatchMode):
    """Has the CPU's 16-bit kernels compute in float32 wherever the device's do."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        first = args[0] if args else None
        if isinstance(first, torch.Tensor) and first.is_cpu and first.dtype in NARROW_FLOATS:
            if first.layout == torch.strided and not first.is_nested:
                result = _C.accumulate_as_device(*names_of(func), *args, **kwargs)
                if result is not NotImplemented:
                    return result
            with self:  # in inference mode, composites arrive whole
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        return func(*args, **kwargs)


def more_exact_values(
    run: Callable[[Copier], Run], values_of: Callable[[Run], dict[str, Any]], plain: Run
) -> list[dict[str, Any]]:
    """The values with the device's way of accumulating, then with float32 throughout."""
    values = []
    # A reference that cannot run in one of these ways has only the other, or its plain values.
    with contextlib.suppress(Exception), _AccumulateAsDevice():
        values.append(values_of(run(Copier(CPU))))
    if any(tensor.dtype in NARROW_FLOATS for tensor in plain.inputs.values()):
        with contextlib.suppress(Exception):
            values.append(values_of(run(Copier(CPU, widen=True))))
    return values
