"""Streams and events. Work runs at once; they order it for the sanitizer and the profiler."""

from typing import Any

import torch

from .. import _C
from .._compat import originals
from .._compat.private import NPU_DEVICE_TYPE as _NPU
from .._unsimulated import limit
from ._devices import set_device
from ._state import Device, checked_index


class _EventType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, originals.Event) and value.device.type == "npu"


class Event(originals.Event, metaclass=_EventType):
    """A point in a stream, to wait for or to time."""

    def __new__(  # type: ignore[misc]
        cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> torch.Event:
        if interprocess:
            raise limit("Event", "the simulator cannot share events between processes")
        # A plain torch.Event, because torch's own methods refuse subclasses.
        return originals.Event("npu", enable_timing=enable_timing, blocking=blocking)


class Stream(originals.Stream):
    """The next stream of a device's pool of 32. A negative priority selects a second pool."""

    def __new__(cls, device: Device = None, priority: int = 0, **kwargs: Any) -> "Stream":
        if "stream_id" in kwargs:  # an existing stream
            return super().__new__(cls, **kwargs)
        return super().__new__(cls, torch.device("npu", checked_index(device)), priority=priority)

    @property
    def npu_stream(self) -> int:
        """A handle that is unique among all devices."""
        return self.device_index << 16 | self.stream_id


def current_stream(device: Device = None) -> Stream:
    """The calling thread's stream on a device."""
    current = originals.current_stream(checked_index(device))
    return Stream(stream_id=current.stream_id, device_index=current.device_index, device_type=_NPU)


def default_stream(device: Device = None) -> Stream:
    """The stream that a device starts with."""
    return Stream(stream_id=0, device_index=checked_index(device), device_type=_NPU)


def set_stream(stream: torch.Stream | None) -> None:
    """Selects a stream and its device for the calling thread. None changes nothing."""
    if stream is not None:
        set_device(stream.device)
        originals.set_stream(stream)


class StreamContext:
    """Selects a stream and its device within `with` blocks. None changes nothing."""

    def __init__(self, stream: torch.Stream | None) -> None:
        self.stream = stream
        self._outer: list[tuple[Stream, Stream]] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            self._outer.append((current_stream(self.stream.device), current_stream()))
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            for outer in self._outer.pop():  # the last also restores the device
                set_stream(outer)


def stream(stream: torch.Stream | None) -> StreamContext:
    """Selects a stream and its device within a `with` block."""
    return StreamContext(stream)


def is_current_stream_capturing() -> bool:
    """Whether work on the current stream goes into a graph."""
    return _C.is_capturing()
