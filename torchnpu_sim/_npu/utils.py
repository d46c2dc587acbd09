"""The chip's treatment of overflow, and the functions that torch_npu also keeps here."""

import warnings as _warnings

from .. import _C
from ._cann import _is_gte_cann_version, get_cann_version  # noqa: F401
from ._devices import (
    current_device,
    device,
    device_of,
    get_soc_version,
    is_bf16_supported,
    set_device,
    synchronize,
)
from ._state import _get_device_index  # noqa: F401
from .memory import ipc_collect
from .streams import StreamContext, current_stream, default_stream, set_stream, stream

__all__ = [
    "StreamContext",
    "clear_npu_overflow_flag",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_of",
    "get_cann_version",
    "get_soc_version",
    "ipc_collect",
    "is_bf16_supported",
    "is_support_inf_nan",
    "set_device",
    "set_stream",
    "stream",
    "synchronize",
]


def is_support_inf_nan() -> bool:
    """Whether overflow gives inf on the real chip. In the simulator it does on every chip."""
    return not _C.settings().chip.family.saturates


def clear_npu_overflow_flag() -> None:
    """Only chips that saturate have the flag, and the simulator never sets it. Others warn."""
    if is_support_inf_nan():
        _warnings.warn(
            f"{_C.settings().chip.name} has no overflow flag to clear: overflow gives inf.",
            stacklevel=2,
        )
