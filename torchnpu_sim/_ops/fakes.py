"""The shapes and dtypes of results. Arguments are checked when the real kernels run."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

# An `int` argument receives a dtype as the number of its ScalarType.
_DTYPES = {5: torch.float16, 6: torch.float32, 15: torch.bfloat16}


def wide_dtype(tensor: Tensor) -> torch.dtype:
    return torch.promote_types(tensor.dtype, torch.float32)


def like(tensor: Tensor) -> Tensor:
    """Results are contiguous, whatever the inputs' strides."""
    return tensor.new_empty(tensor.shape)


def _rms_norm(self: Tensor, gamma: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    reduced = [*self.shape[: self.dim() - gamma.dim()], *[1] * gamma.dim()]
    return like(self), self.new_empty(reduced, dtype=wide_dtype(self))


def _halved(self: Tensor, dim: int = -1, *_: Any) -> Tensor:
    sizes = list(self.shape)
    sizes[dim] //= 2
    return self.new_empty(sizes)


def _permute(
    tokens: Tensor, indices: Tensor, num_out_tokens: int | None = None, *_: Any
) -> tuple[Tensor, Tensor]:
    total, wanted = indices.numel(), num_out_tokens or 0
    rows = torch.sym_min(wanted, total) if wanted > 0 else total + wanted
    return tokens.new_empty(rows, tokens.shape[1]), tokens.new_empty(total, dtype=torch.int32)


def _unpermute(permuted: Tensor, indices: Tensor, probs: Tensor | None = None, *_: Any) -> Tensor:
    return permuted.new_empty((indices if probs is None else probs).shape[0], permuted.shape[1])


def _unpermute_grad(
    permuted: Tensor, grad: Tensor, indices: Tensor, probs: Tensor | None = None, *_: Any
) -> tuple[Tensor, Tensor]:
    return like(permuted), permuted.new_empty(0) if probs is None else like(probs)


def _grouped_matmul(
    x: Sequence[Tensor],
    weight: Sequence[Tensor],
    *,
    group_list: Tensor | list[int] | None = None,
    split_item: int | None = 0,
    group_type: int | None = None,
    output_dtype: torch.dtype | int | None = None,
    **_: Any,
) -> list[Tensor]:
    dtype = _DTYPES.get(output_dtype) if isinstance(output_dtype, int) else output_dtype
    columns = [each.shape[-1] for each in weight]
    shapes: list[tuple[int | torch.SymInt, ...]]
    if isinstance(group_list, Tensor) and group_type == 2:
        shapes = [(group_list.shape[0], x[0].shape[0], columns[0])]
    elif split_item in (2, 3):
        shapes = [(sum(each.shape[0] for each in x), columns[0])]
    elif isinstance(group_list, Tensor):
        new_size = torch.library.get_ctx().new_dynamic_size
        columns *= group_list.shape[0] // len(columns)  # one weight may hold all groups
        shapes = [(new_size(), size) for size in columns]
    elif group_list:
        bounds = zip([0, *group_list], group_list, columns, strict=False)
        shapes = [(end - begin, size) for begin, end, size in bounds]
    else:
        shapes = [(*each.shape[:-1], size) for each, size in zip(x, columns, strict=True)]
    return [x[0].new_empty(shape, dtype=dtype) for shape in shapes]


KERNELS: dict[str, Callable[..., Any]] = {
    "npu_rms_norm": _rms_norm,
    "npu_rms_norm_backward": lambda dy, self, gamma, rstd: (like(self), like(gamma)),
    "npu_rotary_mul": lambda self, *_: like(self),
    "npu_rotary_mul_backward": lambda grad, self, r1, r2, *_: (like(self), like(r1), like(r2)),
    "npu_swiglu": _halved,
    "npu_swiglu_backward": lambda grad, self, *_: like(self),
    "npu_geglu": lambda *args: (_halved(*args), _halved(*args)),
    "npu_geglu_grad": lambda grad, self, *_: like(self),
    "npu_grouped_matmul": _grouped_matmul,
    "npu_grouped_matmul.List": _grouped_matmul,
    "npu_moe_token_permute": _permute,
    "npu_moe_token_permute_grad": lambda tokens, *_: like(tokens),
    "npu_moe_token_unpermute": _unpermute,
    "npu_moe_token_unpermute_grad": _unpermute_grad,
}
