"""torch's profiler under torch_npu's names. It writes torch's traces, and not CANN's files."""

import enum as _enum
import functools as _functools
import os as _os
from collections.abc import Callable as _Callable
from collections.abc import Iterable as _Iterable
from typing import Any as _Any

from torch import profiler as _profiler
from torch.profiler import ProfilerAction, schedule

from torchnpu_sim._npu._state import report_divergence as _report_divergence

__all__ = [
    "AiCMetrics",
    "ExportType",
    "ProfilerAction",
    "ProfilerActivity",
    "ProfilerLevel",
    "profile",
    "schedule",
    "tensorboard_trace_handler",
]


class ProfilerActivity:
    CPU = _profiler.ProfilerActivity.CPU
    NPU = _profiler.ProfilerActivity.PrivateUse1


ProfilerLevel = _enum.Enum("ProfilerLevel", "Level0 Level1 Level2 Level_none")
ExportType = _enum.Enum("ExportType", "Db Text")
AiCMetrics = _enum.Enum(
    "AiCMetrics",
    "AiCoreNone ArithmeticUtilization L2Cache Memory MemoryAccess MemoryL0 MemoryUB "
    "PipeUtilization ResourceConflictRatio",
)


class _ExperimentalConfig:
    """Options for CANN's profiler. They are only stored."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        self._options = args, kwargs


_TORCH_ONLY_ARGUMENTS = ("acc_events", "post_processing_timeout_s")


def _torch_only(method: _Callable[..., _Any]) -> _Callable[..., _Any]:
    @_functools.wraps(method)
    def reported(*args: _Any, **kwargs: _Any) -> _Any:
        _report_divergence(
            f"torch_npu.profiler.profile.{method.__name__}",
            "torch_npu's profiler lacks this method, and raises AttributeError",
        )
        return method(*args, **kwargs)

    return reported


class profile(_profiler.profile):
    """`torch.profiler.profile`, of the host and the npu unless `activities` says otherwise."""

    def __init__(
        self,
        *,
        activities: _Iterable[_profiler.ProfilerActivity] | None = None,
        experimental_config: object = None,
        **kwargs: _Any,
    ) -> None:
        for name in kwargs.keys() & _TORCH_ONLY_ARGUMENTS:
            _report_divergence(
                "torch_npu.profiler.profile", f"torch_npu raises TypeError for the argument {name}"
            )
        wanted = list(activities or (ProfilerActivity.CPU, ProfilerActivity.NPU))
        super().__init__(activities=wanted, **kwargs)
        self._npu_config = experimental_config

    events = _torch_only(_profiler.profile.events)
    key_averages = _torch_only(_profiler.profile.key_averages)
    preset_metadata_json = _torch_only(_profiler.profile.preset_metadata_json)
    toggle_collection_dynamic = _torch_only(_profiler.profile.toggle_collection_dynamic)


def tensorboard_trace_handler(
    dir_name: str | None = None,
    worker_name: str | None = None,
    analyse_flag: bool = True,
    async_mode: bool = False,
) -> _Callable[[_profiler.profile], None]:
    """Writes each trace into `dir_name`, or the working folder. There is nothing to analyse."""
    handler: _Callable[[_profiler.profile], None] = _profiler.tensorboard_trace_handler(
        dir_name or _os.getcwd(), worker_name
    )
    return handler
