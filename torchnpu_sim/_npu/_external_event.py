"""torch_npu's event that a stream can wait for before it is recorded."""

import torch

from .. import _C
from .streams import current_stream


class ExternalEvent:
    """A flag, by which a graph waits for work outside it. The default stream of each method is the
    current one."""

    def __init__(self) -> None:
        self._event = _C.ExternalEvent()

    def record(self, stream: torch.Stream | None = None) -> None:
        """Sets the flag after the work given to `stream` so far, and resumes what waits for it."""
        self._event.record(current_stream() if stream is None else stream)

    def wait(self, stream: torch.Stream | None = None) -> None:
        """Suspends `stream` until the flag is set. On a real chip, the wait then clears it."""
        self._event.wait(current_stream() if stream is None else stream)

    def reset(self, stream: torch.Stream | None = None) -> None:
        """Clears the flag on the ideal chip, where a wait does not."""
        self._event.reset(current_stream() if stream is None else stream)
