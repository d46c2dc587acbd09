"""npu_fusion_attention's fake kernels and gradient."""

import math
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from .. import _C
from .._compat import private
from .registration import Gradients, register
from .results import like, wide_dtype

_Arguments = dict[str, Any]
_npu = torch.ops.npu

_DIFFERENTIABLE = ("query", "key", "value", "pse", "sink")  # in the order of their gradients
_SAVED_TENSORS = (*_DIFFERENTIABLE, "atten_mask", "dropout_mask")
_SAVED_OPTIONS = (
    "head_num",
    "input_layout",
    "keep_prob",
    "pre_tockens",
    "next_tockens",
    "actual_seq_qlen",
    "actual_seq_kvlen",
    "sparse_mode",
    "softmax_layout",
)


@cache
def _defaults() -> _Arguments:
    arguments = private.arguments_of(_npu.npu_fusion_attention.default)
    return {argument.name: argument.default_value for argument in arguments}


def _named(args: tuple[Any, ...]) -> _Arguments:
    """The dispatcher passes arguments by position, and leaves out trailing defaults."""
    return _defaults() | dict(zip(_defaults(), args, strict=False))


def _size(call: _Arguments, name: str, axis: str) -> Any:
    return call[name].shape[call["input_layout"].upper().index(axis)]


def _count_scores(call: _Arguments) -> Any:
    if call["input_layout"].upper() != "TND":
        per_head = _size(call, "query", "B") * _size(call, "query", "S") * _size(call, "key", "S")
        return call["head_num"] * per_head
    queries, keys = (
        [max(end - begin, 0) for begin, end in pairwise([0, *(call[name] or ())])]
        for name in ("actual_seq_qlen", "actual_seq_kvlen")
    )
    return call["head_num"] * sum(q * k for q, k in zip(queries, keys, strict=False))


def _fake_forward(*args: Any) -> tuple[Any, ...]:
    call = _named(args)
    query, key, value, heads = args[:4]
    layout = call["input_layout"].upper()
    if layout not in ("BNSD", "BSND", "BSH", "SBH", "TND"):
        raise RuntimeError(f"npu::npu_fusion_attention: unknown input_layout {layout!r}")
    last = value.shape[-1]
    if layout.endswith("H"):
        last = last * query.shape[-1] // key.shape[-1]
    if layout == "TND":
        rows = [query.shape[0], heads]
    else:
        rows = [_size(call, "query", "B"), heads, _size(call, "query", "S")]
    statistic = query.new_empty(*rows, 8, dtype=wide_dtype(query))
    numels = _count_scores(call)
    return (
        query.new_empty(*query.shape[:-1], last),
        statistic,
        like(statistic),
        query.new_empty(0),
        call["seed"],
        call["offset"],
        numels if isinstance(numels, int) else 0,  # an `int` result would fix every dynamic size
    )


def _fake_backward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *args: Any,
    pse: Tensor | None = None,
    sink: Tensor | None = None,
    **kwargs: Any,
) -> tuple[Tensor, ...]:
    dpse = query.new_empty(0) if pse is None else like(pse)
    dsink = query.new_empty(0, dtype=wide_dtype(query)) if sink is None else like(sink)
    return like(query), like(key), like(value), dpse, dsink


def _fake_dropout_mask(query: Tensor, numels: int, keep_prob: float) -> Tensor:
    return query.new_empty((numels + 7) // 8, dtype=torch.uint8)


def _fake_seeded_mask(self: Tensor, size: list[int], *args: Any, **kwargs: Any) -> Tensor:
    return self.new_empty((math.prod(size) + 127) // 128 * 16, dtype=torch.uint8)


def _with_dropout_mask(*args: Any) -> tuple[Any, ...]:
    """See Note [Dropout in a traced graph]."""
    call = _named(args)
    is_traced = private.is_fake(call["query"]) or _C.is_capturing()
    if call["keep_prob"] < 1 and call["dropout_mask"] is None and is_traced:
        call["dropout_mask"] = _npu._npu_fusion_attention_dropout_mask(
            call["query"].detach(), _count_scores(call), call["keep_prob"]
        )
    return tuple(call.values())


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
    call = _named(inputs)
    ctx.mark_non_differentiable(*output[1:4])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output[:3], *(call[name] for name in _SAVED_TENSORS))
    ctx.options = {name: call[name] for name in _SAVED_OPTIONS} | {"scale_value": call["scale"]}
    ctx.dropout = dict(zip(("seed", "offset", "numels"), output[4:], strict=True))


def _backward(ctx: Any, dy: Tensor, *_: None) -> Gradients:
    names = ("attention_in", "softmax_max", "softmax_sum", *_SAVED_TENSORS)
    call = dict(zip(names, ctx.saved_tensors, strict=True)) | ctx.options
    if call["dropout_mask"] is None:
        del call["dropout_mask"]
        gradients = _npu.npu_fusion_attention_grad(dy=dy, **call, **ctx.dropout)
    else:
        gradients = _npu._npu_fusion_attention_grad_with_mask(dy=dy, **call)
    by_name = dict(zip(_DIFFERENTIABLE, gradients, strict=True))
    return [by_name.get(name) for name in _defaults()]


register(
    _npu.npu_fusion_attention.default,
    _fake_forward,
    _backward,
    setup_context=_save,
    before_recording=_with_dropout_mask,
)
register(_npu.npu_fusion_attention_grad.default, _fake_backward)
register(_npu._npu_fusion_attention_grad_with_mask.default, _fake_backward)
register(_npu._npu_fusion_attention_dropout_mask.default, _fake_dropout_mask, differentiable=False)
register(_npu._npu_dropout_gen_mask.Tensor, _fake_seeded_mask, differentiable=False)
