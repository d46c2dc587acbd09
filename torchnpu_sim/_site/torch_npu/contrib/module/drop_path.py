"""Stochastic depth."""

from typing import ClassVar as _ClassVar

import torch

__all__ = ["NpuDropPath"]


class NpuDropPath(torch.nn.Module):
    """Zeroes whole samples in training, and scales the others up.

    torch_npu draws the random numbers ahead, for the kinds of input that earlier passes had. So
    nothing is dropped without `enable_droppath_ensemble`, or in the first pass with a new shape.
    """

    _seen: _ClassVar[set[object]] = set()
    _prepared: _ClassVar[set[object]] = set()

    def __init__(self, drop_prob: float) -> None:
        super().__init__()
        self.drop_prob = drop_prob
        self.keep_prob = 1 - drop_prob

    @classmethod
    def enable_droppath_ensemble(cls, model: torch.nn.Module) -> None:
        """Prepares the layers before each pass of `model`."""
        model.register_forward_pre_hook(lambda *_: cls._prepared.update(cls._seen))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or self.drop_prob == 0:
            return x
        kind = x.shape, x.dtype, x.device
        if kind not in self._prepared:
            self._seen.add(kind)
            return x
        is_kept = torch.rand(len(x), *[1] * (x.dim() - 1), device=x.device) < self.keep_prob
        return x / self.keep_prob * is_kept
