"""The patches of what torch does with a tensor or a storage outside the dispatcher."""

import enum
import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import _C
from .._rules import without_chip_rules


def print_without_rules(original: Callable[..., str]) -> Callable[..., str]:
    to_text = without_chip_rules(original)

    @functools.wraps(original)
    def print_tensor(tensor: torch.Tensor, **kwargs: Any) -> str:
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.device.type == "npu":
            _C.record_finding("synchronization", "print", "printing copies the tensor to the host")
        return to_text(tensor, **kwargs)

    return print_tensor


def byteswap_on_host(on_host: Callable[..., None]) -> Callable[..., None]:
    def byteswap(storage: torch.UntypedStorage, element_size: int) -> None:
        if storage.device.type != "npu":
            on_host(storage, element_size)
            return
        copy = storage.cpu()
        on_host(copy, element_size)
        storage.copy_(copy)

    return byteswap


def name_dlpack_device(
    other_devices: Callable[[torch.Tensor], tuple[enum.IntEnum, int]],
) -> Callable[..., Any]:
    @functools.wraps(other_devices)
    def dlpack_device(tensor: torch.Tensor) -> tuple[enum.IntEnum, int]:
        if tensor.device.type == "npu":
            return torch.utils.dlpack.DLDeviceType.kDLExtDev, tensor.device.index
        return other_devices(tensor)

    return dlpack_device


def allow_npu_method(methods: list[Any]) -> list[Any]:
    return [*methods, vars(torch.Tensor)["npu"]]


def note_choice_of_fill(setting: Any) -> property:
    def assign(module: object, mode: bool) -> None:
        setting.fset(module, mode)
        _C.note_fill_was_chosen()

    return property(setting.fget, assign, doc=setting.__doc__)
