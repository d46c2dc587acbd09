"""Counts what a chip has and the simulator lacks. Nothing here starts the devices."""

from . import _C


def note(op: str, detail: str) -> None:
    _C.record_finding("unsimulated", op, detail)


def limit(op: str, what: str) -> NotImplementedError:
    """Counts the limit, and returns the error to raise. `what` is a sentence without its stop."""
    note(op, what)
    return NotImplementedError(f"{op}: {what}. This is the simulator's limit, not the chip's.")
