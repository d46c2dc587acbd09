"""Counts the optimizer's steps, and stops the program after the last.

Note [What a step is]
A program may have several optimizers, or one within another, and ZeRO calls its optimizer once for
each part of the model. So each optimizer is counted apart for each set of parameters that it is
given, and the program has taken as many steps as the highest count. It is stopped only when it
begins more work, so that the last step is whole, and has been logged.
"""

import dataclasses
import functools
import threading
import warnings
from collections import Counter
from collections.abc import Callable

from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim import Optimizer
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from .. import _C
from .._compat.private import breaks_graphs
from .._report.plan import Work
from . import roles

_Key = tuple[int, int]
_not_compiled = functools.partial(breaks_graphs, reason="a plan counts the steps")


@dataclasses.dataclass(frozen=True)
class Moment:
    """The totals so far, and the time of each device's memory."""

    work: Work
    times: tuple[int, ...]

    @classmethod
    def now(cls) -> "Moment":
        counters = _C.plan_counters()
        volumes = {name.removeprefix("hccl::"): n for name, n in _C.planned_volumes().items()}
        devices = range(_C.settings().device_count if _C.started() else 0)
        work = Work(int(counters["flops"]), counters["launches"], volumes)
        return cls(work, tuple(map(_C.planned_time, devices)))

    def time_of(self, device: int) -> int:
        return self.times[device] if self.times else 0


class Steps:
    """`exit_now` ends the process, where an exception does not."""

    def __init__(self, limit: int, exit_now: Callable[[], None]) -> None:
        self.ends: list[Moment] = []  # of each step
        self.updates: list[tuple[Moment, Moment]] = []  # when an optimizer was at work
        self.has_stopped = False
        self.idle_optimizers: list[str] = []
        self._limit = limit
        self._exit_now = exit_now
        self._counts: Counter[_Key] = Counter()
        self._begun: dict[_Key, Moment] = {}
        self._is_due = False
        register_optimizer_step_pre_hook(self._before_step)
        register_optimizer_step_post_hook(self._after_step)

    @_not_compiled
    def _before_step(self, optimizer: Optimizer, *call: object) -> None:
        key = _key_of(optimizer)
        if self._counts[key] >= self._limit:
            self._stop()
        self._begun.setdefault(key, Moment.now())
        roles.mark_optimizer(optimizer)

    @_not_compiled
    def _after_step(self, optimizer: Optimizer, *call: object) -> None:
        roles.mark_optimizer(optimizer)
        key, now = _key_of(optimizer), Moment.now()
        if (start := self._begun.pop(key, None)) is None:  # its base class has reported the step
            return
        self.updates.append((start, now))
        self._counts[key] += 1
        del self.ends[max(self._counts.values()) - 1 :]
        self.ends.append(now)
        if not self._is_due and min(self._counts.values()) >= self._limit:
            self._is_due = True
            warnings.filterwarnings("ignore", ".*when there are global hooks on modules")
            register_module_forward_pre_hook(self._before_forward)

    @_not_compiled
    def _before_forward(self, *call: object) -> None:
        if not self._begun and min(self._counts.values()) >= self._limit:
            self._stop()

    def _stop(self) -> None:
        if self.has_stopped:  # the program has caught the exception, and goes on
            self._exit_now()
        self.has_stopped = True
        roles.mark_the_living()
        self.idle_optimizers = self._find_idle_optimizers()
        if threading.current_thread() is not threading.main_thread():
            self._exit_now()
        raise SystemExit(0)

    def _find_idle_optimizers(self) -> list[str]:
        """A wrapper has no groups of its own."""
        active = {optimizer for optimizer, _ in self._counts}
        return sorted(
            type(each).__name__
            for each in roles.living(Optimizer)
            if id(each) not in active and "param_groups" in vars(each) and "state" in vars(each)
        )


def _key_of(optimizer: Optimizer) -> _Key:
    parameters = (each for group in optimizer.param_groups for each in group["params"])
    return id(optimizer), id(next(parameters, None))
