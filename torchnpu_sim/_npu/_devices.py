"""Which devices there are, what they are like, and which one is current."""

import dataclasses
import os
import re
import uuid
import warnings

import torch

from .. import _C
from .._compat import originals
from .._compat.private import constant_in_graphs
from ._state import Device, _get_device_index, checked_index, device_count, init


@dataclasses.dataclass(frozen=True)
class _DeviceProperties:
    name: str
    total_memory: int
    cube_core_num: int
    vector_core_num: int
    multi_processor_count: int
    L2_cache_size: int
    uuid: uuid.UUID
    # CUDA's fields, which torch_npu has but leaves empty.
    major: None = None
    minor: None = None
    is_multi_gpu_board: None = None
    is_integrated: None = None
    max_threads_per_multi_processor: None = None
    warp_size: None = None
    regs_per_multiprocessor: None = None
    gcnArchName: None = None


def is_available() -> bool:
    """Whether a device is visible. Does not start them."""
    return device_count() > 0


def current_device() -> int:
    """The index of the calling thread's device."""
    return checked_index(None)


def set_device(device: Device) -> None:
    """Selects the calling thread's device. A negative index changes nothing."""
    if _get_device_index(device) >= 0:
        originals.set_device_index(checked_index(device))


class device:
    """Selects a device within a `with` block. A negative index changes nothing."""

    def __init__(self, device: Device) -> None:
        self.idx = _get_device_index(device)
        self.prev_idx = -1

    def __enter__(self) -> None:
        self.prev_idx = current_device() if self.idx >= 0 else -1
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self.prev_idx)


class device_of(device):
    """Selects the device of a tensor or storage within a `with` block, if that is an npu."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "npu" else -1)


def synchronize(device: Device = None) -> None:
    """Makes the host wait for every stream of a device."""
    originals.synchronize(checked_index(device))


@constant_in_graphs
def get_device_properties(device_name: Device = None) -> _DeviceProperties:
    """The chip's name, memory and cores."""
    init()
    index = _get_device_index(device_name)
    if not 0 <= index < device_count():
        raise AssertionError(f"Invalid device id {index}: this process has {device_count()}")
    settings = _C.settings()
    chip = settings.chip
    return _DeviceProperties(
        name=chip.name,
        total_memory=settings.memory_bytes,
        cube_core_num=chip.cube_cores,
        vector_core_num=chip.vector_cores,
        multi_processor_count=chip.vector_cores,
        L2_cache_size=chip.l2_bytes,
        uuid=uuid.uuid5(uuid.NAMESPACE_OID, f"torchnpu_sim/{chip.name}/{index}"),
    )


def get_device_name(device_name: Device = None) -> str:
    """The chip's name, such as "Ascend910B2"."""
    return get_device_properties(device_name).name


def get_device_capability(device: Device = None) -> tuple[int, int] | None:
    """TORCH_NPU_DEVICE_CAPABILITY as (major, minor). A chip has none of its own."""
    checked_index(device)
    if match := re.fullmatch(r"(\d+)\.(\d+)", os.environ.get("TORCH_NPU_DEVICE_CAPABILITY", "")):
        return int(match[1]), int(match[2])
    warnings.warn(
        "An npu has no device capability. Set TORCH_NPU_DEVICE_CAPABILITY=major.minor to get one.",
        stacklevel=2,
    )
    return None


@constant_in_graphs
def get_soc_version() -> int:
    """torch_npu's code for the chip, such as 221 for Ascend910B2."""
    init()
    return _C.settings().chip.soc_version


@constant_in_graphs
def is_bf16_supported(including_emulation: bool = False) -> bool:
    """Whether the chip has bfloat16. No chip emulates it."""
    init()
    return _C.settings().chip.family.bfloat16


def can_device_access_peer(device_id: Device, peer_device_id: Device) -> bool:
    """True for any two different devices."""
    return checked_index(device_id) != checked_index(peer_device_id)
