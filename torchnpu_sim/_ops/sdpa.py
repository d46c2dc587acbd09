"""scaled_dot_product_attention as torch_npu replaces it: one fused kernel, or torch's math path.

Whatever a chip would allocate is allocated here or is a result of the kernel, so the memory of a
call follows from its shapes. docs/guide/attention.md has the rules and the figures.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .. import _C
from .._compat import private
from .._rules import count_mixed_devices
from .registration import Gradients, register, save_call, saved_call
from .results import like, wide_dtype

_npu = torch.ops.npu
_SDPA = torch.ops.aten.scaled_dot_product_attention.default

_FUSED_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
_MAX_HEADS = 2048
_MAX_HEAD_SIZE = 512
_MAX_COMPATIBLE_HEAD_SIZE = 256
_CAUSAL_MASK_SHAPE = (2048, 2048)


@private.hidden_from_dynamo  # which would compile it when code that it skipped calls the operator
def _route(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    operands = (query, key, value)
    if not (_C.follows_a_real_chip() and _are_alike(*operands)):  # torch names what is wrong
        if not query.device == key.device == value.device:
            count_mixed_devices(_SDPA.name(), *(each.device for each in operands))
        return private.call_composite(
            _SDPA, *operands, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    if attn_mask is not None:
        _check_mask(attn_mask, query, is_causal)
    if _chip_fuses(*operands, attn_mask):
        _check_fused_call(attn_mask, dropout_p)
        if _kernel_can_run(*operands, attn_mask):
            return _fused(*operands, attn_mask, dropout_p, is_causal, scale)
        enable_gqa = True
    return _math(*operands, attn_mask, dropout_p, is_causal, scale, enable_gqa)


def decompose(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """The call in ATen's operators, for an exported graph: with a chip's strides and heads."""
    operands = (query, key, value)
    if query.device.type != "npu" or query.is_nested or not _C.follows_a_real_chip():
        return private.call_composite(
            _SDPA, *operands, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    enable_gqa = enable_gqa or _chip_fuses(*operands, attn_mask)
    return _math(*operands, attn_mask, dropout_p, is_causal, scale, enable_gqa)


def _math(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill_(mask.logical_not(), -math.inf)
    return private.math_attention(
        query, key, value, mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )


def _are_alike(query: Tensor, key: Tensor, value: Tensor) -> bool:
    return (
        query.dtype == key.dtype == value.dtype
        and query.device == key.device == value.device
        and min(query.dim(), key.dim(), value.dim()) >= 2
    )


def _check_mask(mask: Tensor, query: Tensor, is_causal: bool) -> None:
    if mask.dtype not in (torch.bool, query.dtype):
        _C.refuse(
            _SDPA.name(),
            f"an attn_mask of {mask.dtype} with a query of {query.dtype} is not supported",
            "Accepted: bool, or the query's dtype",
        )
    if is_causal:
        _C.refuse(
            _SDPA.name(), "an attn_mask with is_causal=True is not supported", "Accepted: either"
        )


def _chip_fuses(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> bool:
    if not (
        _C.settings().chip.family.fused_attention
        and query.dtype in _FUSED_DTYPES
        and query.dim() == key.dim() == value.dim() == 4
        and (mask is None or mask.dtype == torch.bool)
    ):
        return False
    sizes = (query.shape[3], key.shape[3], value.shape[3])
    if query.dtype == torch.float32 and any(size % 4 != 0 for size in sizes):
        return False
    if _C.compatible_impl() and (_asks_for_math() or max(sizes) > _MAX_COMPATIBLE_HEAD_SIZE):
        return False
    heads, key_heads = query.shape[1], key.shape[1]
    return (
        0 < key_heads <= heads <= _MAX_HEADS
        and heads % key_heads == 0
        and sizes[0] <= _MAX_HEAD_SIZE
    )


def _asks_for_math() -> bool:
    """`sdpa_kernel` sets these switches for every device."""
    return torch.backends.cuda.math_sdp_enabled() and not torch.backends.cuda.flash_sdp_enabled()


def _check_fused_call(mask: Tensor | None, dropout_p: float) -> None:
    if not 0 <= dropout_p < 1:
        cause = f"a dropout_p of {dropout_p} is not supported by the fused kernel"
        _C.refuse(_SDPA.name(), cause, "Accepted: 0 or more, and below 1")
    if mask is not None and not 2 <= mask.dim() <= 4:
        cause = f"a bool attn_mask of rank {mask.dim()} is not supported by the fused kernel"
        _C.refuse(_SDPA.name(), cause, "Accepted: ranks 2 to 4")


def _kernel_can_run(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> bool:
    """Where it cannot, the math path gives the right values in its place."""
    operands = (query, key, value) if mask is None else (query, key, value, mask)
    if any(private.is_wrapper(each) or each.numel() == 0 for each in operands):
        return False
    if query.shape[0] != key.shape[0] or key.shape[:2] != value.shape[:2]:
        _C.report_divergence(
            _SDPA.name(),
            "a chip's fused kernel does not broadcast the batch or the value's heads; expand them",
        )
        return False
    return True


def _fused(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
) -> Any:
    if is_causal:
        mask = _causal_mask(query)
    elif mask is not None:
        mask = _in_kernel_shape(mask, query, key).logical_not()
    if scale is None:
        scale = 1 / math.sqrt(int(query.shape[3]))
    keep_prob = 1 - dropout_p
    _workspace = _dropout_workspace(query, key, keep_prob)
    return _npu._scaled_dot_product_attention(query, key, value, mask, is_causal, scale, keep_prob)[
        0
    ]


def _causal_mask(query: Tensor) -> Tensor:
    """A chip makes `ones(...).triu(1)` in each call. Here it only takes memory, unread."""
    ones = torch.empty(_CAUSAL_MASK_SHAPE, dtype=torch.bool, device=query.device)
    return torch.empty_like(ones)


def _in_kernel_shape(mask: Tensor, query: Tensor, key: Tensor) -> Tensor:
    batch, heads, rows = query.shape[:3]
    scores = (batch, heads, rows, key.shape[2])
    fits = mask.shape[-2:] == scores[2:] and mask.shape[:-2] in ((), (1, 1), (batch, 1))
    return mask if fits else mask.expand(scores)


def _dropout_workspace(query: Tensor, key: Tensor, keep_prob: float) -> Tensor | None:
    """The bit for each score that a chip draws before its kernel, and again in backward."""
    if keep_prob == 1 or not _C.settings().chip.family.attention_dropout_mask:
        return None
    batch, heads, rows = query.shape[:3]
    scores = batch * heads * rows * key.shape[2]
    return torch.empty((scores + 127) // 128 * 16, dtype=torch.uint8, device=query.device)


def _fake_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any,
    is_causal: Any,
    scale: Any,
    keep_prob: float,
) -> tuple[Tensor, ...]:
    rows = query.shape[:3]
    statistic = query.new_empty(*rows, 8, dtype=wide_dtype(query))
    stream = query.new_empty(2 if keep_prob < 1 else 0, dtype=torch.int64)
    return query.new_empty(*rows, value.shape[3]), statistic, like(statistic), stream


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    save_call(ctx, (*inputs, output[0]), output)


def _backward(ctx: Any, grad: Tensor, *_: None) -> Gradients:
    query, key, value, mask, is_causal, scale, keep_prob, *results = saved_call(ctx)
    _workspace = _dropout_workspace(query, key, keep_prob)
    return tuple(
        _npu._scaled_dot_product_attention_backward(
            grad, query, key, value, mask, is_causal, scale, keep_prob, *results
        )
    )


register(_npu._scaled_dot_product_attention.default, _fake_forward, _backward, setup_context=_save)
register(
    _npu._scaled_dot_product_attention_backward.default,
    lambda grad, query, key, value, *_: (like(query), like(key), like(value)),
)

_library = torch.library.Library("aten", "IMPL")
for _key in ("AutogradPrivateUse1", "PrivateUse1"):  # the second for inference mode
    _library.impl(_SDPA, _route, _key)
