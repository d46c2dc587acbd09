"""The patches that let `flex_attention` run on an npu, as torch's unfused implementation."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.amp.autocast_mode import _cast

_AUTOCAST = torch.DispatchKey.AutocastPrivateUse1  # type: ignore[attr-defined]


def accept_npu(other_devices: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(other_devices)
    def validate_device(query: Tensor, key: Tensor, value: Tensor) -> None:
        if query.device.type != "npu":
            other_devices(query, key, value)

    return validate_device


def autocast_operands(operator: Any) -> Any:
    def autocast(query: Tensor, key: Tensor, value: Tensor, *args: Any, **kwargs: Any) -> Any:
        operands = _cast((query, key, value), "npu", torch.get_autocast_dtype("npu"))
        return _below_autocast(operator, *operands, *args, **kwargs)

    operator.py_impl(_AUTOCAST)(autocast)
    return operator


def ignore_autocast(operator: Any) -> Any:
    operator.py_impl(_AUTOCAST)(functools.partial(_below_autocast, operator))
    return operator


def _below_autocast(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(_AUTOCAST)):
        return operator(*args, **kwargs)
