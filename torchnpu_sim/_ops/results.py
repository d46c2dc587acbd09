"""What the fake kernels of the fused operators share."""

import torch
from torch import Tensor


def wide_dtype(tensor: Tensor) -> torch.dtype:
    return torch.promote_types(tensor.dtype, torch.float32)


def like(tensor: Tensor) -> Tensor:
    """Results are contiguous, whatever the inputs' strides."""
    return tensor.new_empty(tensor.shape)
