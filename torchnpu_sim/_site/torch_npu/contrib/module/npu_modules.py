"""The layer for `dropout_with_byte_mask`."""

import torch

from ..function import npu_functional as _functional

__all__ = ["DropoutWithByteMask"]


class DropoutWithByteMask(torch.nn.Module):
    """`torch.nn.Dropout` for npu tensors. As in torch_npu, `max_seed` has no effect."""

    def __init__(self, p: float = 0.5, inplace: bool = False, max_seed: int = 1023) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"DropoutWithByteMask needs a probability from 0 to 1, but got {p}")
        self.p = p
        self.inplace = inplace

    def forward(self, input1: torch.Tensor) -> torch.Tensor:
        return _functional.dropout_with_byte_mask(input1, self.p, self.training, self.inplace)
