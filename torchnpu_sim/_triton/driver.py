"""The npu as one of Triton's backends. It answers from the settings, and starts no device."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import torch
import triton
from triton.backends.compiler import BaseBackend, GPUTarget
from triton.backends.driver import DriverBase

from .. import _C, _npu, _unsimulated
from .._compat.private import has_gpu

BACKEND = "ascend"


def is_in_charge() -> bool:
    """Whether Triton's driver is the npu's, by default or by the program's choice."""
    chosen = triton.runtime.driver._active
    return NPUDriver.is_active() if chosen is None else isinstance(chosen, NPUDriver)


class NPUUtils:
    def get_arch(self) -> str:
        return _C.settings().chip.name

    def get_aicore_num(self) -> int:
        return _C.settings().chip.cube_cores

    def get_aivector_core_num(self) -> int:
        return _C.settings().chip.vector_cores

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": 1,
            "num_aicore": self.get_aicore_num(),
            "num_vectorcore": self.get_aivector_core_num(),
        }


class NPUDriver(DriverBase):
    utils = NPUUtils()

    @classmethod
    def is_active(cls) -> bool:
        """Triton wants one active driver, so that of a real GPU comes first."""
        return not has_gpu()

    def get_current_target(self) -> Any:
        return GPUTarget("npu", self.utils.get_arch(), 0)

    def get_current_device(self) -> int:
        return _npu.current_device() if _C.started() else 0

    def set_current_device(self, device: int) -> None:
        _npu.set_device(device)

    def get_active_torch_device(self) -> torch.device:
        return torch.device("npu", self.get_current_device())

    def get_current_stream(self, device: int | None = None) -> int:
        return _npu.current_stream(device).npu_stream

    def get_device_interface(self) -> ModuleType:
        return _npu

    def get_benchmarker(self) -> Callable[..., Any]:
        return triton.testing.do_bench  # type: ignore[no-any-return]

    def get_empty_cache_for_benchmark(self) -> None:
        """The simulated chip has no cache to flush."""

    def clear_cache(self, cache: None) -> None:
        pass

    def map_python_to_cpp_type(self, ty: str) -> NoReturn:
        raise _no_compiler()


class NPUBackend(BaseBackend):
    @staticmethod
    def supports_target(target: Any) -> bool:
        return bool(target.backend == "npu")

    def hash(self) -> str:
        return str(self.target)

    def _refuse(self, *args: Any) -> NoReturn:
        raise _no_compiler()

    parse_options = add_stages = load_dialects = get_module_map = _refuse


def _no_compiler() -> NotImplementedError:
    return _unsimulated.limit("triton.compile", "kernels are interpreted, so there is no binary")
