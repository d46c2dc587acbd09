"""Operators of torch_npu that are a line or two of torch."""

from collections.abc import Sequence

import torch

from torchnpu_sim import _npu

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


def dropout_with_byte_mask(self: torch.Tensor, p: float, train: bool) -> torch.Tensor:
    """Dropout whose mask takes a byte for each element."""
    check_on_npu("dropout_with_byte_mask", self)
    if p == 0 or not train or self.numel() == 0:
        return self
    if p == 1:
        return self * 0
    if not 0 < p < 1 or not self.is_floating_point():
        raise RuntimeError(
            "dropout_with_byte_mask needs a floating-point tensor and a probability from 0 to 1, "
            f"but got {self.dtype} and {p}"
        )
    return self * (torch.rand(self.shape, device=self.device) >= p) / (1 - p)


def copy_memory_(self: torch.Tensor, src: torch.Tensor, non_blocking: bool = False) -> torch.Tensor:
    """Copies as many elements as `self` has in the order of memory, whatever the strides."""
    check_on_npu("copy_memory_", self, src)
    if (self.dtype, self.device) != (src.dtype, src.device):
        raise RuntimeError(
            f"copy_memory_ needs one dtype and one device, but got {self.dtype} on {self.device} "
            f"and {src.dtype} on {src.device}"
        )
    target, source = (tensor.detach().as_strided([self.numel()], [1]) for tensor in (self, src))
    target.copy_(source)
    if not non_blocking:
        _npu.current_stream(self.device).synchronize()
    return self
