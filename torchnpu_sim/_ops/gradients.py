"""Autograd formulas. Each is a call of the backward operator that torch_npu uses."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch._library.utils import fill_defaults
from torch.utils._pytree import tree_leaves

_Gradients = tuple[Tensor | None, ...]
# Takes the first result's gradient, the second result if there is one, and all the arguments.
_Formula = Callable[..., _Gradients]
_npu = torch.ops.npu


def _rms_norm(grad: Tensor, rstd: Tensor, self: Tensor, gamma: Tensor, _: float) -> _Gradients:
    return tuple(_npu.npu_rms_norm_backward(grad, self, gamma, rstd))


def _rotary_mul(
    grad: Tensor, self: Tensor, r1: Tensor, r2: Tensor, mode: str, rotate: Tensor | None
) -> _Gradients:
    if rotate is not None:
        raise RuntimeError("npu::npu_rotary_mul has no gradient with `rotate`, on a chip either.")
    return tuple(_npu.npu_rotary_mul_backward(grad, self, r1, r2, mode))


def _swiglu(grad: Tensor, self: Tensor, dim: int) -> _Gradients:
    return (_npu.npu_swiglu_backward(grad, self, dim),)


def _geglu(grad: Tensor, gelu: Tensor, self: Tensor, *options: Any) -> _Gradients:
    return (_npu.npu_geglu_grad(grad, self, gelu, *options),)


def _permute(grad: Tensor, order: Tensor, tokens: Tensor, indices: Tensor, *_: Any) -> _Gradients:
    return (_npu.npu_moe_token_permute_grad(tokens, grad, indices, order),)


def _unpermute(
    grad: Tensor, permuted: Tensor, order: Tensor, probs: Tensor | None, *_: Any
) -> _Gradients:
    dpermuted, dprobs = _npu.npu_moe_token_unpermute_grad(permuted, grad, order, probs)
    return dpermuted, None, None if probs is None else dprobs


_FORMULAS: dict[str, _Formula] = {
    "npu::npu_rms_norm": _rms_norm,
    "npu::npu_rotary_mul": _rotary_mul,
    "npu::npu_swiglu": _swiglu,
    "npu::npu_geglu": _geglu,
    "npu::npu_moe_token_permute": _permute,
    "npu::npu_moe_token_unpermute": _unpermute,
}


def needs_graph(*args: Any, **kwargs: Any) -> bool:
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*args, **kwargs)


def below_autograd(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator(*args, **kwargs)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operator: Any, *args: Any) -> Any:
        results = below_autograd(operator, *args)
        extras = results[1:] if isinstance(results, tuple) else ()
        ctx.mark_non_differentiable(*extras)
        ctx.set_materialize_grads(False)
        values = (*extras, *args)
        ctx.save_for_backward(*(each if isinstance(each, Tensor) else None for each in values))
        ctx.options = [None if isinstance(each, Tensor) else each for each in values]
        ctx.formula = _FORMULAS[operator.name()]
        return results

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: None) -> _Gradients:
        pairs = zip(ctx.saved_tensors, ctx.options, strict=True)
        values = [option if tensor is None else tensor for tensor, option in pairs]
        gradients = (None,) if grad is None else (None, *ctx.formula(grad, *values))
        return *gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients))


class _NoGradient(torch.autograd.Function):
    """By default torch would only warn, and train without the gradient."""

    @staticmethod
    def forward(ctx: Any, operator: Any, args: Any, kwargs: Any, *inputs: Tensor) -> Any:
        ctx.operator = operator
        results = below_autograd(operator, *args, **kwargs)
        return tuple(results) if isinstance(results, list) else results

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> NoReturn:
        raise RuntimeError(
            f"{ctx.operator.name()} has no gradient, on a chip either. Call it inside a "
            "torch.autograd.Function that has a backward of its own."
        )


def autograd_kernel(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not needs_graph(*args, **kwargs):
        return below_autograd(operator, *args, **kwargs)
    if operator.name() in _FORMULAS:
        return _Fused.apply(operator, *fill_defaults(operator._schema, args, kwargs)[0])
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
    return _NoGradient.apply(operator, args, kwargs, *tensors)
