"""Marks and ranges for the profiler. They appear on the host's row, whatever the stream."""

import contextlib
import functools
import itertools
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch

from ._state import report_divergence

__all__ = ["annotate", "mstx"]

_Function = Callable[..., Any]
_Stream = torch.Stream | None

_ids = itertools.count(1)
_open_ranges: dict[int, torch.profiler.record_function] = {}


class _Pushed(threading.local):
    def __init__(self) -> None:
        self.by_domain: defaultdict[str, list[int]] = defaultdict(list)


_pushed = _Pushed()


class annotate(contextlib.AbstractContextManager["annotate"]):
    """A range around a `with` block, or around each call of a function, by default in its name."""

    def __init__(self, message: str = "", stream: _Stream = None, domain: str = "default") -> None:
        self.message, self.stream, self.domain = message, stream, domain

    def __enter__(self) -> "annotate":
        self._range_id = mstx.range_start(self.message, self.stream, self.domain)
        return self

    def __exit__(self, *exception: object) -> None:
        mstx.range_end(self._range_id, self.domain)

    def __call__(self, func: _Function) -> _Function:
        @functools.wraps(func)
        def annotated(*args: Any, **kwargs: Any) -> Any:
            with annotate(self.message or func.__name__, self.stream, self.domain):
                return func(*args, **kwargs)

        return annotated


class mstx:
    """As in torch_npu, a mistake gives a warning and never an error."""

    annotate = annotate

    @staticmethod
    def mark(message: str, stream: _Stream = None, domain: str = "default") -> None:
        """Records an instant."""
        mstx.range_end(mstx.range_start(message, stream, domain), domain)

    @staticmethod
    def range_start(message: str, stream: _Stream = None, domain: str = "default") -> int:
        """Opens a range, and returns the id that `range_end` takes; 0 if there is no message."""
        if not message or not isinstance(message, str):
            warnings.warn(f"mstx needs a message, but got {message!r}", stacklevel=2)
            return 0
        name = message if domain == "default" else f"{domain}:{message}"
        range_id = next(_ids)
        _open_ranges[range_id] = torch.profiler.record_function(name).__enter__()
        return range_id

    @staticmethod
    def range_end(range_id: int, domain: str = "default") -> None:
        """Closes a range."""
        if scope := _open_ranges.pop(range_id, None):
            scope.__exit__(None, None, None)
        elif range_id != 0:
            warnings.warn(f"No mstx range with id {range_id} is open", stacklevel=2)

    @staticmethod
    def range_push(message: str, stream: _Stream = None, domain: str = "default") -> int:
        """Opens a range inside the thread's others. Returns its depth from 0, or else -1."""
        if not (range_id := mstx.range_start(message, stream, domain)):
            return -1
        stack = _pushed.by_domain[domain]
        stack.append(range_id)
        return len(stack) - 1

    @staticmethod
    def range_pop(domain: str = "default") -> int:
        """Closes the range that was pushed last. Returns its depth, or -1 if there is none."""
        if not (stack := _pushed.by_domain[domain]):
            return -1
        mstx.range_end(stack.pop(), domain)
        return len(stack)

    @staticmethod
    def mstx_range(
        message: str, stream: _Stream = None, domain: str = "default"
    ) -> Callable[[_Function], _Function]:
        """A decorator that puts a range around each call."""
        return annotate(message, stream, domain)


def __getattr__(name: str) -> Any:
    if name not in ("mark", "range_start", "range_end"):
        raise AttributeError(name)
    report_divergence(
        f"torch.npu.mstx.{name}",
        "torch_npu has this only in the class mstx, so importing it raises ImportError",
    )
    return getattr(mstx, name)
