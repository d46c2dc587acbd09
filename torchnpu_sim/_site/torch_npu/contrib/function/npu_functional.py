"""Dropout that keeps a byte, and not a bit, for each element."""

import torch

from ... import _composites

__all__ = ["dropout_with_byte_mask"]


def dropout_with_byte_mask(
    input1: torch.Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> torch.Tensor:
    """`torch.nn.functional.dropout` for npu tensors, and never in place."""
    if not 0 <= p <= 1:
        raise ValueError(f"dropout_with_byte_mask needs a probability from 0 to 1, but got {p}")
    if inplace:
        raise ValueError("dropout_with_byte_mask cannot work in place")
    return _composites.dropout_with_byte_mask(input1, p, training)
