"""Inputs for tests, as a pair of a CPU tensor and its npu copy, and the choice of a chip."""

import os as _os
from collections.abc import Callable as _Callable
from collections.abc import Iterable as _Iterable
from collections.abc import Sequence as _Sequence
from typing import Any as _Any

import numpy as np
import torch

from torchnpu_sim import _npu

from .. import _formats
from ._skipping import skip_at_call as _skip_at_call

__all__ = [
    "SkipIfNotGteCANNVersion",
    "SupportedDevices",
    "check_operators_in_prof",
    "create_common_tensor",
    "create_dtype_tensor",
    "get_npu_device",
    "set_npu_device",
    "test_2args_broadcast",
]

_Device = torch.device | str | None
_NUMPY_FLOATS = {torch.float16: np.float16, torch.float32: np.float32}


def get_npu_device() -> str:
    """The device whose index is in SET_NPU_DEVICE, or "npu:0"."""
    return f"npu:{_os.environ.get('SET_NPU_DEVICE', '0')}"


def set_npu_device() -> str:
    """Selects and returns `get_npu_device()`."""
    device = get_npu_device()
    _npu.set_device(device)
    return device


def _pair(values: _Any, npu_format: int, device: _Device) -> tuple[torch.Tensor, torch.Tensor]:
    on_cpu = torch.from_numpy(values)
    on_npu = on_cpu.to(get_npu_device() if device is None else device, copy=True)
    return on_cpu, on_npu if npu_format == -1 else _formats.npu_format_cast(on_npu, npu_format)


def create_common_tensor(
    item: _Sequence[_Any], minValue: float, maxValue: float, device: _Device = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Uniform values from numpy's generator. `item` is a numpy dtype, a format or -1, a shape."""
    dtype, npu_format, shape = item[:3]
    return _pair(np.random.uniform(minValue, maxValue, shape).astype(dtype), npu_format, device)


def create_dtype_tensor(
    shape: _Sequence[int],
    dtype: torch.dtype,
    npu_format: int = -1,
    min_value: int = -5,
    max_value: int = 5,
    no_zero: bool = False,
    device: _Device = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """As in torch_npu, any dtype but bool, float16 and float32 gives int32."""
    values: _Any
    if dtype in _NUMPY_FLOATS:
        values = np.random.uniform(min_value, max_value, shape).astype(_NUMPY_FLOATS[dtype])
    elif dtype == torch.bool:
        values = np.random.randint(0, 2, shape).astype(bool)
    else:
        values = np.random.randint(min_value, max_value + 1, shape).astype(np.int32)
    if no_zero:
        values[values == 0] = 1
    return _pair(values, npu_format if dtype in _NUMPY_FLOATS else -1, device)


def test_2args_broadcast(fn: _Callable[..., torch.Tensor]) -> list[list[_Any]]:
    """A binary function's CPU and npu results as arrays, for each of two kinds of broadcast."""
    results = []
    for shapes in (((2, 3, 4, 5), (1, 1, 1)), ((2, 3, 4, 5), (4, 5))):
        pairs = [create_common_tensor((np.float32, -1, shape), 0, 1) for shape in shapes]
        results.append([fn(*inputs).cpu().numpy() for inputs in zip(*pairs, strict=True)])
    return results


vars(test_2args_broadcast)["__test__"] = False  # or pytest collects it wherever it is imported


def check_operators_in_prof(
    expected_operators: _Iterable[str],
    prof: _Any,
    unexpected_operators: _Iterable[str] | None = None,
) -> bool:
    """Whether a profile has all the expected names and none of the others.

    The simulator's profiles name ATen's operators, and never CANN's kernels.
    """
    seen = {event.key for event in prof.key_averages()}
    return seen.issuperset(expected_operators) and seen.isdisjoint(unexpected_operators or ())


class SkipIfNotGteCANNVersion:
    """Skips a test that needs a later CANN than the one that the simulator announces."""

    def __init__(self, base_version: str, module: str = "CANN") -> None:
        self.base_version = base_version
        self.module = module

    def __call__(self, fn: _Callable[..., _Any]) -> _Callable[..., _Any]:
        return _skip_at_call(fn, self._reason_to_skip)

    def _reason_to_skip(self) -> str | None:
        if _npu.utils._is_gte_cann_version(self.base_version, self.module):
            return None
        present = _npu.utils.get_cann_version(self.module) or "unknown"
        return f"This test needs {self.module} {self.base_version} or later, and it is {present}."


class SupportedDevices:
    """Skips a test on chips of other series, such as "Ascend910B". The ideal chip skips none."""

    def __init__(self, supported_devices: _Sequence[str]) -> None:
        self.supported_devices = supported_devices

    def __call__(self, fn: _Callable[..., _Any]) -> _Callable[..., _Any]:
        return _skip_at_call(fn, self._reason_to_skip)

    def _reason_to_skip(self) -> str | None:
        name = _npu.get_device_name(0)
        length = 12 if name.startswith("Ascend910_") else 9 if name.startswith("Ascend950") else 10
        if name == "ideal" or name[:length] in self.supported_devices:
            return None
        return f"This test runs on {self.supported_devices}, and the chip is {name}."
