"""Meta kernels that torch lacks. Without one, a plan would compute the operator at full size."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._compat.private import has_kernel

_library = torch.library.Library("aten", "IMPL", "Meta")


def register() -> None:
    for name, kernel in _KERNELS.items():
        base, _, overload = name.partition(".")
        operator = getattr(getattr(torch.ops.aten, base), overload or "default")
        if not has_kernel(operator, "Meta"):
            _library.impl(name, kernel)


def _in_place(*args: Any, **kwargs: Any) -> None:
    pass


def _like_first(first: Tensor, *args: Any) -> Tensor:
    return first.new_empty(first.shape)


def _like_second(first: Tensor, second: Tensor, *args: Any) -> Tensor:
    return _like_first(second)


def _values_and_mask(input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
    return torch.empty_like(input), torch.empty_like(input, dtype=torch.bool)


def _per_channel(input: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    dtype = dtype or torch.promote_types(input.dtype, torch.float32)
    return input.new_empty(input.shape[1], dtype=dtype)


def _statistics(input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
    return _per_channel(input), _per_channel(input)


def _gradient_sums(
    grad: Tensor, input: Tensor, mean: Tensor, invstd: Tensor, weight: Tensor | None, *wanted: bool
) -> tuple[Tensor | None, ...]:
    dtype = None if weight is None else weight.dtype
    results = zip((wanted[0], *wanted), (None, None, dtype, dtype), strict=True)
    return tuple(_per_channel(input, dtype) if is_wanted else None for is_wanted, dtype in results)


_KERNELS: dict[str, Callable[..., Any]] = {
    "_fused_sgd_": _in_place,
    "_fused_sgd_.tensor_lr": _in_place,
    "_fused_adagrad_": _in_place,
    "_fused_adagrad_.tensor_lr": _in_place,
    "_fused_adam_.tensor_lr": _in_place,
    "_fused_adamw_.tensor_lr": _in_place,
    "batch_norm_stats": _statistics,
    "batch_norm_gather_stats_with_counts": _statistics,
    "batch_norm_elemt": _like_first,
    "batch_norm_backward_reduce": _gradient_sums,
    "batch_norm_backward_elemt": _like_second,
    "_ctc_loss_backward": _like_second,
    "_ctc_loss_backward.Tensor": _like_second,
    "fake_quantize_per_tensor_affine_cachemask": _values_and_mask,
    "fake_quantize_per_channel_affine_cachemask": _values_and_mask,
    "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams": _values_and_mask,
}
