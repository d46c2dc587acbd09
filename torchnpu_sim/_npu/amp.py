"""Mixed precision with torch_npu's signatures. `torch.autocast("npu")` works as well."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from .._compat import private
from .._rules import without_chip_rules
from ._state import report_divergence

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

    def step(self, optimizer: torch.optim.Optimizer, *args: Any, **kwargs: Any) -> float | None:
        result = super().step(optimizer, *args, **kwargs)
        if not self.is_enabled():
            return result
        if private.unscales_by_itself(optimizer):
            if not _takes_scaler(optimizer):
                _diverges(
                    "step",
                    f"torch_npu passes grad_scaler= to a fused {type(optimizer).__name__}, "
                    "which raises TypeError; use fused=False",
                )
        elif not self._dynamic and without_chip_rules(private.found_overflow)(self, optimizer):
            _diverges("step", "with dynamic=False, torch_npu takes a step that has overflowed")
        return result

    def update(self, new_scale: float | torch.Tensor | None = None) -> None:
        scale = private.loss_scale(self)
        if new_scale is None and not self._dynamic and scale is not None:
            new_scale = scale.clone()
        super().update(new_scale)

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | ({"dynamic": self._dynamic} if self.is_enabled() else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        if not self.is_enabled():
            return
        if "dynamic" not in state_dict:
            _diverges("load_state_dict", "torch_npu raises KeyError for a state without 'dynamic'")
        self._dynamic = state_dict.get("dynamic", self._dynamic)


def _takes_scaler(optimizer: torch.optim.Optimizer) -> bool:
    """Asks the class, since libraries wrap an instance's `step` in one that takes anything."""
    parameters = inspect.signature(type(optimizer).step).parameters.values()
    return any(p.name == "grad_scaler" or p.kind is p.VAR_KEYWORD for p in parameters)


def _diverges(method: str, detail: str) -> None:
    report_divergence(f"torch.npu.amp.GradScaler.{method}", detail)


custom_fwd: Callable[..., Any] = functools.partial(torch.amp.custom_fwd, device_type="npu")
custom_bwd: Callable[..., Any] = functools.partial(torch.amp.custom_bwd, device_type="npu")
