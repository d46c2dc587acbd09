"""`torch.ops._C_ascend`: those of vllm-ascend's own kernels that dense and MoE models call."""

from typing import Any

import torch
from torch import Tensor

from .._reference.checks import require_dtype
from .._reference_ops import gating, norms
from .._reference_ops.family import Family
from ..reference import (
    has_values,
    limit,
    require,
    require_floating,
    require_indices,
    require_shape,
    widen,
)

ops = Family("vllm_ascend", namespace="_C_ascend")


@ops.kernel
def npu_add_rms_norm_bias(
    x1: Tensor, x2: Tensor, gamma: Tensor, beta: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    require_floating(x1=x1, x2=x2, gamma=gamma, beta=beta)
    y, rstd, total = norms.add_rms_norm(x1, x2, gamma, epsilon)
    if beta is not None:
        require_shape("beta", beta, *gamma.shape)
        y = y + beta
    return y.to(x1.dtype), rstd, total


@ops.kernel
def npu_gemma_rms_norm(x: Tensor, gamma: Tensor, epsilon: float) -> Any:
    return norms.npu_gemma_rms_norm(x, gamma, epsilon)


@ops.kernel
def moe_gating_top_k(x: Tensor, bias_opt: Tensor | None, **options: Any) -> Any:
    return gating.npu_moe_gating_top_k(x, bias=bias_opt, **options)


# LoRA. A row of x names its adapter by an index, and a negative one leaves its row of y as it is.
# The "b" kernels have an index for each row, and the "s" kernels one for each run of rows.


@ops.kernel
def bgmv_shrink(x: Tensor, weight: Tensor, indices: Tensor, y: Tensor, scale: float) -> None:
    require_floating(x=x, weight=weight)
    require_dtype("y", y, torch.float32)
    require_shape("y", y, "T", "rank")
    product, has_adapter = _through_adapters(x, weight, indices, y)
    require(x.shape[1] > y.shape[1], "x must have more columns than y")
    y.copy_(torch.where(has_adapter, product * scale, y))


@ops.kernel
def bgmv_expand(
    x: Tensor, weight: Tensor, indices: Tensor, y: Tensor, slice_offset: int, slice_size: int
) -> Tensor:
    require_floating(y=y, weight=weight)
    require_dtype("x", x, torch.float32)
    require_shape("y", y, "T", "H")
    end = slice_offset + slice_size
    require(
        0 <= slice_offset <= end <= y.shape[1],
        f"the slice [{slice_offset}, {end}) is not within y's {y.shape[1]} columns",
    )
    columns = y[:, slice_offset:end]
    product, has_adapter = _through_adapters(x, weight, indices, columns)
    require(x.shape[1] <= slice_size, "x cannot have more columns than the slice")
    limit("rank", x.shape[1])
    columns.copy_(torch.where(has_adapter, columns + product, columns))
    return y


@ops.kernel
def sgmv_shrink(
    x: Tensor, weight: Tensor, lora_indices: Tensor, seq_len: Tensor, y: Tensor, scale: float
) -> None:
    bgmv_shrink(x, weight, _index_of_each_row(x, lora_indices, seq_len), y, scale)


@ops.kernel
def sgmv_expand(
    x: Tensor, weight: Tensor, lora_indices: Tensor, seq_len: Tensor, y: Tensor, **slice: int
) -> Any:
    return bgmv_expand(x, weight, _index_of_each_row(x, lora_indices, seq_len), y, **slice)


def _through_adapters(
    x: Tensor, weight: Tensor, indices: Tensor, y: Tensor
) -> tuple[Tensor, Tensor]:
    """Each row times its adapter, in float32 and in y's shape; and a column of who has one."""
    require_shape("x", x, y.shape[0], "K")
    require_shape("indices", indices, y.shape[0])
    layer = [1] if weight.dim() == 4 else []
    require_shape("weight", weight, "adapters", *layer, y.shape[1], x.shape[1])
    require_dtype("indices", indices, torch.int64)
    require_indices("indices", indices.clamp(min=-1), weight.shape[0], start=-1)
    product = x.new_zeros(y.shape, dtype=torch.promote_types(x.dtype, torch.float32))
    if has_values(x):
        for index in indices[indices >= 0].unique().tolist():
            rows, matrix = indices == index, weight[index].reshape(weight.shape[-2:])
            product[rows] = widen(x[rows]) @ matrix.T.to(product.dtype)
    return product, indices.unsqueeze(1) >= 0


def _index_of_each_row(x: Tensor, lora_indices: Tensor, seq_len: Tensor) -> Tensor:
    """Rows after the last run have no adapter."""
    require_shape("x", x, "T", "K")
    require_shape("seq_len", seq_len, "runs")
    require_shape("lora_indices", lora_indices, seq_len.shape[0])
    require_dtype("seq_len", seq_len, torch.int64)
    require_dtype("lora_indices", lora_indices, torch.int64)
    require(not has_values(seq_len) or (seq_len >= 0).all(), "seq_len cannot be negative")
    rows = torch.arange(x.shape[0], device=x.device)
    runs = torch.searchsorted(seq_len.cumsum(0), rows, right=True)
    return torch.cat([lora_indices, lora_indices.new_full((1,), -1)])[runs]
