"""Marks and ranges for the profiler. They appear on the host's row, whatever the stream."""

import itertools

import torch

_ids = itertools.count(1)
_open_ranges: dict[int, torch.profiler.record_function] = {}


def mark(message: str, stream: torch.Stream | None = None, domain: str = "default") -> None:
    """Records an instant."""
    range_end(range_start(message, stream, domain), domain)


def range_start(message: str, stream: torch.Stream | None = None, domain: str = "default") -> int:
    """Opens a range, and returns the id that `range_end` takes."""
    scope = torch.profiler.record_function(
        message if domain == "default" else f"{domain}:{message}"
    )
    scope.__enter__()
    range_id = next(_ids)
    _open_ranges[range_id] = scope
    return range_id


def range_end(range_id: int, domain: str = "default") -> None:
    """Closes a range."""
    if range_id not in _open_ranges:
        raise ValueError(f"No mstx range with id {range_id} is open")
    _open_ranges.pop(range_id).__exit__(None, None, None)
