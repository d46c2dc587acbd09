"""The few places where torch offers no hook. None changes what happens to other devices."""

import enum
import functools
from typing import Any

import torch
import torch._tensor_str
import torch.testing._comparison

from .. import _C
from .._rules import without_chip_rules


def _patch_printing_and_comparing() -> None:
    """Both compute on the device, with the very cast to float64 that a chip demotes."""
    to_text = without_chip_rules(torch._tensor_str._str)

    @functools.wraps(to_text)
    def print_tensor(tensor: torch.Tensor, **kwargs: Any) -> str:
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.device.type == "npu":
            _C.record_finding("synchronization", "print", "printing copies the tensor to the host")
        text: str = to_text(tensor, **kwargs)
        return text

    torch._tensor_str._str = print_tensor  # type: ignore[assignment]
    pair = torch.testing._comparison.TensorLikePair
    pair.compare = without_chip_rules(pair.compare)  # type: ignore[method-assign]


def _patch_byteswap() -> None:
    """torch's would dereference the device address."""
    on_host = torch.UntypedStorage._byteswap

    def byteswap(storage: torch.UntypedStorage, element_size: int) -> None:
        if storage.device.type != "npu":
            on_host(storage, element_size)
            return
        copy = storage.cpu()
        on_host(copy, element_size)
        storage.copy_(copy)

    torch.UntypedStorage._byteswap = byteswap  # type: ignore[method-assign, assignment]


def _patch_dlpack() -> None:
    """torch knows the device only under its name before the renaming."""
    other_devices = torch.Tensor.__dlpack_device__

    @functools.wraps(other_devices)
    def dlpack_device(tensor: torch.Tensor) -> tuple[enum.IntEnum, int]:
        if tensor.device.type == "npu":
            return torch.utils.dlpack.DLDeviceType.kDLExtDev, tensor.device.index
        return other_devices(tensor)

    torch.Tensor.__dlpack_device__ = dlpack_device  # type: ignore[method-assign, assignment]


def apply() -> None:
    _patch_printing_and_comparing()
    _patch_byteswap()
    _patch_dlpack()
