"""Operators of torch_npu that are a line or two of torch."""

from collections.abc import Sequence

import torch

from ._formats import check_on_npu, refuse_options


def npu_dtype_cast(
    self: torch.Tensor, dtype: torch.dtype, input_dtype: object = None
) -> torch.Tensor:
    """Converts into a new tensor. Unlike `.to(dtype)`, it does not demote float64."""
    check_on_npu("npu_dtype_cast", self)
    refuse_options("npu_dtype_cast", input_dtype=input_dtype)
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"npu_dtype_cast expects a torch.dtype, but got {dtype!r}")
    return self.to(self.device, dtype, copy=True)


def npu_confusion_transpose(
    self: torch.Tensor,
    perm: list[int] | tuple[int, ...],
    shape: Sequence[int],
    transpose_first: bool,
) -> torch.Tensor:
    """A permutation and a reshape, in either order, into a new tensor."""
    check_on_npu("npu_confusion_transpose", self)
    if transpose_first:
        return self.permute(perm).clone(memory_format=torch.contiguous_format).view(shape)
    return self.reshape(shape).permute(perm).clone(memory_format=torch.contiguous_format)


def npu_linear(
    input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`input @ weight.T + bias` for two matrices."""
    check_on_npu("npu_linear", input, weight)
    return torch.mm(input, weight.t()) if bias is None else torch.addmm(bias, input, weight.t())
