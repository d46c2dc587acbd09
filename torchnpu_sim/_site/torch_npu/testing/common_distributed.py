"""For tests that need several devices."""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from torchnpu_sim import _npu

from ._skipping import skip_at_call as _skip_at_call

__all__ = ["skipIfUnsupportMultiNPU"]

_Test = _Callable[..., _Any]


def skipIfUnsupportMultiNPU(npu_number_needed: int) -> _Callable[[_Test], _Test]:
    """Skips a test where there are fewer devices."""

    def reason() -> str | None:
        count = _npu.device_count()
        is_enough = count >= npu_number_needed
        return None if is_enough else f"This test needs {npu_number_needed} devices, not {count}."

    return lambda test: _skip_at_call(test, reason)
