"""What `@pytest.mark.npu` asks of a test."""

import dataclasses
import difflib
from typing import Any

import pytest

from .. import _C
from .._report.gate import parse_kinds

DESCRIPTION = (
    "npu(chip=None, memory=None, fail_on=()): run on this simulated chip, or on each of a list, "
    "with this much memory, and fail on findings of these kinds"
)
_KEYWORDS = ("chip", "memory", "fail_on")


@dataclasses.dataclass(frozen=True)
class Marker:
    chips: tuple[str, ...]
    memory: int | None
    fail_on: frozenset[str]


def marker_of(item: pytest.Item) -> Marker | None:
    """Each keyword comes from the closest mark that has it. Raises ValueError for a bad value."""
    marks = list(item.iter_markers("npu"))
    if not marks:
        return None
    given: dict[str, Any] = {}
    for mark in reversed(marks):
        _check_for_mistakes(mark)
        given.update(mark.kwargs)
    chip, memory = given.get("chip"), given.get("memory")
    return Marker(
        parse_chips("chip", chip or ()),
        None if memory is None else _C.parse_memory("memory", str(memory)),
        parse_kinds(given.get("fail_on") or ()),
    )


def parse_chips(source: str, chips: object) -> tuple[str, ...]:
    """From names, or from one string with commas between them."""
    names = chips if isinstance(chips, (list, tuple)) else str(chips).split(",")
    return tuple(dict.fromkeys(_C.parse_chip(source, str(name).strip()).name for name in names))


def _check_for_mistakes(mark: pytest.Mark) -> None:
    """Many projects have an `npu` mark of their own, so other arguments are left to them."""
    if any(value == chip.name for value in mark.args for chip in _C.chips()):
        raise ValueError("name the chip by keyword, as in chip='Ascend310P3'")
    for keyword in mark.kwargs.keys() - _KEYWORDS:
        if meant := difflib.get_close_matches(keyword, _KEYWORDS, n=1, cutoff=0.75):
            raise ValueError(f"there is no keyword {keyword!r}. Did you mean {meant[0]!r}?")
