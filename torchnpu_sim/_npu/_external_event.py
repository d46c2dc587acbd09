"""torch_npu's event that is reset by hand."""

import torch

from .._unsimulated import limit
from .streams import Event, current_stream


class ExternalEvent:
    """An event that stays recorded until `reset`. Each method's default is the current stream."""

    def __init__(self) -> None:
        self._recorded: torch.Event | None = None

    def record(self, stream: torch.Stream | None = None) -> None:
        """Marks the work given to `stream` so far."""
        self._recorded = Event()
        self._recorded.record(current_stream() if stream is None else stream)

    def wait(self, stream: torch.Stream | None = None) -> None:
        """Makes `stream` wait for the marked work."""
        if self._recorded is None:
            raise limit(
                "ExternalEvent.wait",
                "work runs at once, so it cannot wait for an event that is yet to be recorded",
            )
        self._recorded.wait(current_stream() if stream is None else stream)

    def reset(self, stream: torch.Stream | None = None) -> None:
        """Forgets the mark."""
        self._recorded = None
