"""Mixed precision with torch_npu's signatures. `torch.autocast("npu")` works as well."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from .._compat import private
from .._rules import without_chip_rules

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(torch.amp.autocast):
    """`torch.autocast("npu", ...)`."""

    def __init__(
        self, enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True
    ) -> None:
        super().__init__("npu", enabled=enabled, dtype=dtype, cache_enabled=cache_enabled)


class GradScaler(torch.amp.GradScaler):
    """`torch.amp.GradScaler("npu", ...)`. With `dynamic=False` the scale never adapts."""

    def __init__(
        self,
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        dynamic: bool = True,
        enabled: bool = True,
    ) -> None:
        super().__init__("npu", init_scale, growth_factor, backoff_factor, growth_interval, enabled)
        self._dynamic = dynamic

    @without_chip_rules
    def unscale_(self, optimizer: torch.optim.Optimizer) -> None:
        # torch's goes through float64, which would be reported as the user's demotion.
        super().unscale_(optimizer)

    def update(self, new_scale: float | torch.Tensor | None = None) -> None:
        scale = private.loss_scale(self)
        if new_scale is None and not self._dynamic and scale is not None:
            new_scale = scale.clone()
        super().update(new_scale)


custom_fwd: Callable[..., Any] = functools.partial(torch.amp.custom_fwd, device_type="npu")
custom_bwd: Callable[..., Any] = functools.partial(torch.amp.custom_bwd, device_type="npu")
