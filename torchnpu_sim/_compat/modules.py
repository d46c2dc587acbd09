"""The methods of `torch.nn.Module` that torch_npu replaces with its own."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import Module

from .. import _C


def expect_device_index(move: Callable[..., Module]) -> Callable[..., Module]:
    @functools.wraps(move)
    def npu(self: Module, device: Any = None) -> Module:
        moved = move(self, device)
        if isinstance(device, str | torch.device):
            _C.report_divergence(
                "Module.npu",
                "torch_npu takes only an index here, and raises TypeError; use Module.to",
            )
        return moved

    return npu


def format_only_rank_four(convert: Callable[..., Module]) -> Callable[..., Module]:
    @functools.wraps(convert)
    def to(self: Module, *args: Any, **kwargs: Any) -> Module:
        if kwargs.get("memory_format") is not None:
            device = torch._C._nn._parse_to(*args, **kwargs)[0]
            if _has_nothing_to_format(self, device):
                del kwargs["memory_format"]
        return convert(self, *args, **kwargs)

    return to


def _has_nothing_to_format(module: Module, device: torch.device | None) -> bool:
    tensors = list(itertools.chain(module.parameters(), module.buffers()))
    return (
        all((device or tensor.device).type == "npu" and tensor.dim() != 4 for tensor in tensors)
        and any(tensor.dim() == 5 for tensor in tensors)
        and _C.follows_a_real_chip()
    )
