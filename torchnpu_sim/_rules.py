"""Lifts the chip's rules for code that is the simulator's own, not the user's."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _C

_P = ParamSpec("_P")
_R = TypeVar("_R")


def without_chip_rules(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Exempts `function` from the chip's rules and from the report."""

    @functools.wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return _C.call_without_rules(function, *args, **kwargs)

    return wrapper
