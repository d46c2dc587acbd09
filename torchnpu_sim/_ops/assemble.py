"""`assemble`: its call forms, shapes and derivatives. See docs/operators/assemble.md."""

import operator
from collections.abc import Sequence
from typing import Any, overload

import torch
from torch import SymInt, Tensor
from torch.autograd import forward_ad

from .. import _C
from .._compat import private
from .registration import Gradients, library, register

Offsets = Sequence[int | SymInt]

_FUNCTIONAL = torch.ops.npu.assemble.default
_IN_PLACE = torch.ops.npu.assemble_.default
_BACKWARD = torch.ops.npu._assemble_backward.default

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
    is_watched = torch.compiler.is_compiling() or private.has_function_mode()
    if not is_watched and _C.try_assemble(items, out, parallel):
        return
    inputs, offsets = _flatten(items, out)
    if out.is_cpu:
        raise RuntimeError("assemble: out must be on an npu, but it is on cpu")
    _IN_PLACE(out, inputs, offsets, parallel)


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


def _check(out: Tensor, inputs: Sequence[Tensor], offsets: Sequence[int]) -> None:
    """Refuses what is wrong for every value of the symbols. The kernel checks the rest when the
    graph runs, so that the graph needs no guard on an offset."""
    from torch.fx.experimental.symbolic_shapes import statically_known_true as known

    rank = out.dim()
    if len(offsets) != rank * len(inputs):
        raise RuntimeError(
            f"assemble: expected {rank} offsets for each of {len(inputs)} items, but got "
            f"{len(offsets)}"
        )
    for index, input in enumerate(inputs):
        for what, its, outs in (
            ("rank", input.dim(), rank),
            ("dtype", input.dtype, out.dtype),
            ("device", input.device, out.device),
        ):
            if its != outs:
                raise RuntimeError(f"assemble: item {index} has {what} {its}, but out has {outs}")
        starts = offsets[index * rank : (index + 1) * rank]
        for start, size, bound in zip(starts, input.shape, out.shape, strict=True):
            if known(size == 0) or known(start < 0) or known(start + size > bound):
                raise RuntimeError(
                    f"assemble: item {index} of shape {list(input.shape)} at offsets {starts} is "
                    f"empty or not inside out, of shape {list(out.shape)}"
                )


def _functional_fake(
    out: Tensor, inputs: list[Tensor], offsets: list[int], parallel: bool = False
) -> Tensor:
    _check(out, inputs, offsets)
    return torch.empty_like(out)


def _in_place_fake(
    out: Tensor, inputs: list[Tensor], offsets: list[int], parallel: bool = False
) -> Tensor:
    _check(out, inputs, offsets)
    return out


def _backward_fake(grad: Tensor, items: int, sizes: list[int], offsets: list[int]) -> list[Tensor]:
    rank = grad.dim()
    shapes = [grad.shape, *(sizes[item * rank : (item + 1) * rank] for item in range(items))]
    return [grad.new_empty(shape) for shape in shapes]


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, sources, ctx.offsets, _ = inputs
    ctx.items = len(sources)
    ctx.sizes = [size for source in sources for size in source.shape]


def _differentiate(ctx: Any, grad: Tensor) -> Gradients:
    rest, *taken = _BACKWARD(grad, ctx.items, ctx.sizes, ctx.offsets)
    return rest, taken


def _save_backward(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.offsets = inputs[-1]


def _differentiate_backward(ctx: Any, grads: list[Tensor]) -> Gradients:
    """The backward operator is the transpose of assemble, so its own gradient is assemble again."""
    return (_FUNCTIONAL(grads[0], grads[1:], ctx.offsets),)


# The operators are linear, so the tangent of a result is the operator applied to the tangents.


def _unpack(dual: Tensor) -> tuple[Tensor, Tensor]:
    primal, tangent = forward_ad.unpack_dual(dual)
    return primal, torch.zeros_like(primal) if tangent is None else tangent


def _functional_dual(out: Tensor, inputs: list[Tensor], *args: Any) -> Tensor:
    halves = zip(*map(_unpack, (out, *inputs)), strict=True)
    dual: Tensor = forward_ad.make_dual(*(_FUNCTIONAL(each[0], each[1:], *args) for each in halves))
    return dual


def _in_place_dual(out: Tensor, *args: Any) -> Tensor:
    return out.copy_(_FUNCTIONAL(out, *args))


def _backward_dual(grad: Tensor, *args: Any) -> list[Tensor]:
    return list(map(forward_ad.make_dual, *(_BACKWARD(each, *args) for each in _unpack(grad))))


def _functionalize(out: Tensor, inputs: list[Tensor], *args: Any) -> Tensor:
    """One call becomes one `npu.assemble` node, whose result is the next version of `out`."""
    if private.is_functional(out):
        private.replace_functional(out, _FUNCTIONAL(out, inputs, *args))
        return out
    if any(map(private.is_functional, inputs)):
        raise RuntimeError("assemble: out must be an input of the functionalized function")
    with private.without_functionalization():
        _IN_PLACE(out, inputs, *args)
    return out


register(
    _FUNCTIONAL,
    _functional_fake,
    _differentiate,
    setup_context=_save,
    forward_mode=_functional_dual,
)
register(
    _IN_PLACE, _in_place_fake, _differentiate, setup_context=_save, forward_mode=_in_place_dual
)
register(
    _BACKWARD,
    _backward_fake,
    _differentiate_backward,
    setup_context=_save_backward,
    forward_mode=_backward_dual,
)
library.impl(_IN_PLACE, _functionalize, "Functionalize")
