"""The call forms of `assemble`. The kernel is csrc/op_api/assemble/assemble.cpp."""

import operator
from collections.abc import Sequence
from typing import Any, overload

import torch
from torch import SymInt, Tensor
from torch.overrides import _get_current_function_mode_stack
from torch.utils._device import DeviceContext

from .. import _C
from . import assemble_dispatch  # noqa: F401  (registers its kernels)

Offsets = Sequence[int | SymInt]

_SINGLE = ("input", "offsets", "out", "parallel")
_BATCH = ("inputs", "out", "parallel")
_FORMS = (
    "call assemble(input, offsets, out, parallel=False) or "
    "assemble([(input, offsets), ...], out, parallel=False)"
)
_LARGEST_OFFSET = 2**62  # of those that the dispatcher can pass on


@overload
def assemble(input: Tensor, offsets: Offsets, out: Tensor, parallel: bool = False) -> None: ...
@overload
def assemble(
    inputs: Sequence[tuple[Tensor, Offsets]], out: Tensor, parallel: bool = False
) -> None: ...
def assemble(*args: Any, **kwargs: Any) -> None:
    """Writes tensors into `out`, in place, each with its first element at its offsets.

        assemble(input, offsets, out, parallel=False)
        assemble([(input, offsets), ...], out, parallel=False)

    The whole call is checked before anything is written, and the sources are read as they were when
    it began. Where regions overlap the last write wins, and `parallel=True` refuses the call.
    """
    items, out, parallel = _bind(args, kwargs)
    if len(items) == 0:
        return
    if not _is_watched() and _C.try_assemble(items, out, parallel):
        return
    inputs, offsets = _flatten(items, out)
    if out.is_cpu:
        raise RuntimeError("assemble: out must be on an npu, but it is on cpu")
    torch.ops.npu.assemble_.default(out, inputs, offsets, parallel)


def _is_watched() -> bool:
    """Whether a tracer or a mode must see the call. A default device concerns only factories."""
    if torch.compiler.is_compiling():
        return True
    return torch._C._is_torch_function_mode_enabled() and not all(
        isinstance(mode, DeviceContext) for mode in _get_current_function_mode_stack()
    )


def _bind(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Sequence[Any], Tensor, bool]:
    batch = isinstance(args[0], (list, tuple)) if args else "inputs" in kwargs
    names = _BATCH if batch else _SINGLE
    if len(args) > len(names):
        raise TypeError(f"assemble: got {len(args)} positional arguments; {_FORMS}")
    for name in kwargs:
        if name not in names[len(args) :]:
            raise TypeError(f"assemble: unexpected or repeated argument '{name}'; {_FORMS}")
    given = {"parallel": False, **dict(zip(names, args, strict=False)), **kwargs}
    if "out" not in given and isinstance(given.get("offsets"), Tensor):
        raise TypeError(f"assemble: offsets is missing; {_FORMS}")
    for name in names:
        if name not in given:
            raise TypeError(f"assemble: {name} is missing; {_FORMS}")
    items = given["inputs"] if batch else [(given["input"], given["offsets"])]
    out, parallel = given["out"], given["parallel"]
    if not isinstance(items, (list, tuple)):
        raise _wrong_type("inputs must be a list of (input, offsets)", items)
    if not isinstance(out, Tensor):
        raise _wrong_type("out must be a tensor", out)
    if not isinstance(parallel, bool):
        raise _wrong_type("parallel must be a bool", parallel)
    return items, out, parallel


def _wrong_type(rule: str, value: object) -> TypeError:
    return TypeError(f"assemble: {rule}, but got {type(value).__name__}; {_FORMS}")


def _flatten(items: Sequence[Any], out: Tensor) -> tuple[list[Tensor], list[int | SymInt]]:
    """The operator's two lists. Checks what they can no longer show."""
    inputs = []
    flat = []
    rank = out.dim()
    for index, item in enumerate(items):
        if not isinstance(item, (list, tuple)) or len(item) != 2:
            raise TypeError(f"assemble: item {index} is not a pair (input, offsets); {_FORMS}")
        input, offsets = item
        if not isinstance(input, Tensor):
            raise _wrong_type(f"the input of item {index} must be a tensor", input)
        if not isinstance(offsets, (list, tuple)):
            raise _wrong_type(f"the offsets of item {index} must be a list of integers", offsets)
        if len(offsets) != rank:
            raise RuntimeError(
                f"assemble: item {index} has rank {input.dim()} and {len(offsets)} offsets, but "
                f"out has rank {rank}"
            )
        inputs.append(input)
        flat += [_as_offset(offset, index) for offset in offsets]
    return inputs, flat


def _as_offset(value: Any, index: int) -> int | SymInt:
    if isinstance(value, SymInt) or (torch.compiler.is_compiling() and isinstance(value, int)):
        return value  # Dynamo shows a symbol as an int, and looking closer would guard on it
    try:
        offset = operator.index(value)
    except TypeError:
        raise _wrong_type(f"each offset of item {index} must be an integer", value) from None
    if abs(offset) >= _LARGEST_OFFSET:
        problem = "has a negative offset" if offset < 0 else "runs past the end of out, at offset"
        raise RuntimeError(f"assemble: item {index} {problem}: {offset}")
    return offset
