"""Starting the devices, and naming one."""

from collections.abc import Callable

import torch

from .. import _C
from .._compat import originals
from .._compat.private import constant_in_graphs

Device = torch.device | str | int | None

_queued_calls: list[Callable[[], object]] = []


@constant_in_graphs
def device_count() -> int:
    """The number of visible devices. Does not start them."""
    return _C.settings().device_count


def is_initialized() -> bool:
    """Whether this process has started its devices."""
    return _C.started()


@constant_in_graphs
def init() -> None:
    """Starts the devices, as their first use would. The environment is read at this point."""
    _C.start()
    while _queued_calls:
        _queued_calls.pop(0)()


def _lazy_call(cb: Callable[[], object]) -> None:
    """Calls `cb` once the devices have started, without starting them."""
    if is_initialized():
        cb()
    else:
        _queued_calls.append(cb)


def _get_device_index(device: Device, optional: bool = True, allow_cpu: bool = False) -> int:
    """The unchecked index of `device`. None, or "npu" alone, means the current device."""
    if isinstance(device, str):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if allow_cpu and device.type == "cpu":
            return -1
        if device.type != "npu":
            raise ValueError(f"Expected an npu device, but got: {device}")
        device = device.index
    if device is not None:
        return device
    if not optional:
        raise ValueError("Expected an npu device with an index")
    return originals.current_device_index()


def checked_index(device: Device) -> int:
    """The index of a device that exists. Starts the devices."""
    init()
    index = _get_device_index(device)
    count = device_count()
    if not 0 <= index < count:
        raise RuntimeError(f"Invalid device npu:{index}: this process has {count}.")
    return index


def report_divergence(op: str, detail: str) -> None:
    """For a call that may come before the devices start. Only a report starts them."""
    if _C.settings().chip.family.limited and not _C.in_bad_fork():
        _C.report_divergence(op, detail)
