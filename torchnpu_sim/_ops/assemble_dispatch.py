"""What the assemble operators do above the device: shapes, gradients and functionalization."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .. import _C  # noqa: F401  (defines the operators)

_FUNCTIONAL = torch.ops.npu.assemble.default
_IN_PLACE = torch.ops.npu.assemble_.default
_BACKWARD = torch.ops.npu._assemble_backward.default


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


def _functional_meta(
    out: Tensor, inputs: list[Tensor], offsets: list[int], parallel: bool = False
) -> Tensor:
    _check(out, inputs, offsets)
    return torch.empty_like(out)


def _in_place_meta(
    out: Tensor, inputs: list[Tensor], offsets: list[int], parallel: bool = False
) -> Tensor:
    _check(out, inputs, offsets)
    return out


def _backward_meta(grad: Tensor, items: int, sizes: list[int], offsets: list[int]) -> list[Tensor]:
    rank = grad.dim()
    shapes = [grad.shape, *(sizes[item * rank : (item + 1) * rank] for item in range(items))]
    return [grad.new_empty(shape) for shape in shapes]


class _Assemble(torch.autograd.Function):
    """Both forms. `out` comes first, because autograd requires that of a view that is written."""

    @staticmethod
    def forward(
        ctx: Any, out: Tensor, op: Any, offsets: list[int], parallel: bool, *inputs: Tensor
    ) -> Any:
        ctx.op, ctx.offsets, ctx.items = op, offsets, len(inputs)
        ctx.sizes = [size for input in inputs for size in input.shape]
        result = _below_autograd(op, out, inputs, offsets, parallel)
        if op is _IN_PLACE:
            ctx.mark_dirty(out)
            return out
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        rest, *taken = _BACKWARD(grad, ctx.items, ctx.sizes, ctx.offsets)
        return rest, None, None, None, *taken

    @staticmethod
    def jvp(ctx: Any, out: Tensor, _op: None, _offsets: None, _parallel: None, *inputs: Any) -> Any:
        return ctx.op(out, inputs, ctx.offsets)


class _AssembleBackward(torch.autograd.Function):
    """The transpose of assemble, so its own gradient is assemble again."""

    @staticmethod
    def forward(ctx: Any, grad: Tensor, items: int, sizes: list[int], offsets: list[int]) -> Any:
        ctx.items, ctx.sizes, ctx.offsets = items, sizes, offsets
        return tuple(_below_autograd(_BACKWARD, grad, items, sizes, offsets))

    @staticmethod
    def backward(ctx: Any, rest: Tensor, *taken: Tensor) -> tuple[Tensor | None, ...]:
        return _FUNCTIONAL(rest, taken, ctx.offsets), None, None, None

    @staticmethod
    def jvp(ctx: Any, grad: Tensor, *_: None) -> Any:
        return tuple(_BACKWARD(grad, ctx.items, ctx.sizes, ctx.offsets))


def _below_autograd(op: Any, *args: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*args)


def _is_differentiated(*tensors: Tensor) -> bool:
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors
    )


def _functional_autograd(
    out: Tensor, inputs: list[Tensor], offsets: list[int], parallel: bool = False
) -> Any:
    if _is_differentiated(out, *inputs):
        return _Assemble.apply(out, _FUNCTIONAL, offsets, parallel, *inputs)
    return _below_autograd(_FUNCTIONAL, out, inputs, offsets, parallel)


def _in_place_autograd(
    out: Tensor, inputs: list[Tensor], offsets: list[int], parallel: bool = False
) -> Any:
    if not _is_differentiated(out, *inputs):
        return _below_autograd(_IN_PLACE, out, inputs, offsets, parallel)
    _check_may_be_written(out)
    return _Assemble.apply(out, _IN_PLACE, offsets, parallel, *inputs)


def _check_may_be_written(out: Tensor) -> None:
    """Autograd's own rules, which it would apply to a Function only after the write."""
    if not torch.is_grad_enabled():
        return
    base = out if out._base is None else out._base
    if out.requires_grad and base.is_leaf:
        raise RuntimeError(
            "assemble: out is a leaf tensor that requires grad, or a view of one, so it cannot be "
            "written in place; assemble into a clone"
        )
    autograd: Any = torch._C._autograd
    if base is not out and autograd._get_creation_meta(out) != autograd.CreationMeta.DEFAULT:
        raise RuntimeError(
            "assemble: autograd cannot track a write to this view, which is one of several outputs "
            "or was made without gradients; assemble into its base, or into a plain slice"
        )


def _backward_autograd(grad: Tensor, items: int, sizes: list[int], offsets: list[int]) -> Any:
    if _is_differentiated(grad):
        return list(_AssembleBackward.apply(grad, items, sizes, offsets))
    return _below_autograd(_BACKWARD, grad, items, sizes, offsets)


def _count_version(out: Tensor, *args: Any) -> Tensor:
    with torch._C._AutoDispatchBelowADInplaceOrView():
        _IN_PLACE(out, *args)
    torch.autograd.graph.increment_version(out)
    return out


def _functionalize(out: Tensor, inputs: list[Tensor], *args: Any) -> Tensor:
    """One call becomes one `npu.assemble` node, whose result is the next version of `out`."""
    if torch._is_functional_tensor(out):
        version = torch._from_functional_tensor(_FUNCTIONAL(out, inputs, *args))
        torch._functionalize_replace(out, version)
        torch._functionalize_commit_update(out)
        torch._functionalize_sync(out)
        return out
    if any(map(torch._is_functional_tensor, inputs)):
        raise RuntimeError("assemble: out must be an input of the functionalized function")
    with torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(torch.DispatchKey.Functionalize)):
        _IN_PLACE(out, inputs, *args)
    return out


_library = torch.library.Library("npu", "IMPL")
_library.impl(_FUNCTIONAL, _functional_meta, "Meta")
_library.impl(_FUNCTIONAL, _functional_autograd, "Autograd")
_library.impl(_IN_PLACE, _in_place_meta, "Meta")
_library.impl(_IN_PLACE, _in_place_autograd, "Autograd")
_library.impl(_IN_PLACE, _count_version, "ADInplaceOrView")
_library.impl(_IN_PLACE, _functionalize, "Functionalize")
_library.impl(_BACKWARD, _backward_meta, "Meta")
_library.impl(_BACKWARD, _backward_autograd, "Autograd")
