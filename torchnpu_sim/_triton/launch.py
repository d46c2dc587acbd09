"""From `kernel[grid](...)` to one kernel of the device's pipeline."""

import inspect
import itertools
import operator
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton

from .. import _C
from . import language
from .arguments import Parameter, freeze, parameters_of, thaw
from .checks import Checks, check_grid, check_options, check_tensors
from .memory import Memory
from .semantic import builder

_Interface = tuple[inspect.Signature, dict[str, Parameter]]

_interfaces: dict[Callable[..., Any], _Interface] = {}
_one_at_a_time = threading.Lock()  # the interpreter's state is global


@dataclass(frozen=True)
class Program:
    """A launch without its tensors, which a graph may run again."""

    function: Callable[..., Any]
    grid: tuple[int, ...]
    arguments: dict[str, Any]
    multibuffer: bool | None
    debug: bool

    def run(self, lanes: _C.LaneMemory, addresses: list[int]) -> None:
        checks = Checks(self.function.__name__, self.multibuffer)
        with _one_at_a_time, language.interpreted(), np.errstate(all="ignore"):
            builder.start(Memory(lanes, checks), checks, self.grid, self.debug)
            arguments = {name: thaw(value, addresses) for name, value in self.arguments.items()}
            for builder.grid_idx in itertools.product(*map(range, self.grid)):
                self.function(**arguments)
        checks.finish()


def launch(kernel: Any, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    name = kernel.fn.__name__
    signature, parameters = _interface_of(kernel)
    for hook in kernel.pre_run_hooks:
        hook(*args, **kwargs)
    options = {key: kwargs.pop(key) for key in list(kwargs) if key not in parameters}
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    bound.apply_defaults()
    values = bound.arguments
    check_tensors(name, values)
    check_options(name, options)
    sizes = tuple(map(operator.index, grid(dict(values)) if callable(grid) else grid))
    check_grid(name, sizes)

    tensors: list[Any] = []
    debug = options.get("debug", getattr(kernel, "debug", False)) or triton.knobs.runtime.debug
    program = Program(
        language.callee(kernel),
        (*sizes, 1, 1)[:3],
        {key: freeze(value, parameters[key], tensors) for key, value in values.items()},
        options.get("multibuffer"),
        bool(debug),
    )
    _C.launch_triton(name, program.run, tensors)


def _interface_of(kernel: Any) -> _Interface:
    """Cached by the function, since hashing a kernel parses it."""
    if kernel.fn not in _interfaces:
        signature = inspect.signature(kernel.fn)
        _interfaces[kernel.fn] = signature, parameters_of(kernel, signature)
    return _interfaces[kernel.fn]
