"""The chip's rules, where Python must lift or apply them."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _C

_P = ParamSpec("_P")
_R = TypeVar("_R")


def without_chip_rules(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Exempts `function`, which is the simulator's own code, from the rules and the report."""

    @functools.wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return _C.call_without_rules(function, *args, **kwargs)

    return wrapper


def count_mixed_devices(op: str, *devices: object) -> None:
    """For an error that the caller, or torch, goes on to raise."""
    names = dict.fromkeys(map(str, devices))
    _C.record_finding("refusal", op, f"mixes devices: {' and '.join(names)}")
