"""What `@pytest.mark.npu` asks of a test."""

import contextlib
import dataclasses
import difflib
import sys
import warnings
from collections.abc import Mapping, Sequence

import pytest

from .. import _C
from .._chip import use_chip
from .._report import KINDS
from .._report.gate import parse_kinds


@dataclasses.dataclass(frozen=True)
class Marker:
    chip: str | None = None
    memory: int | None = None
    fail_on: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, chips: Sequence[str], arguments: Mapping[str, object]) -> "Marker":
        """Fails the test if an argument is wrong."""
        if len(chips) > 1:
            message = (
                f"This test runs only on {chips[0]}: pytest cannot repeat a test of a unittest "
                "class, or one that was marked after its collection"
            )
            warnings.warn(pytest.PytestWarning(message), stacklevel=1)
        memory = arguments.get("memory")
        try:
            _check_spelling(arguments)
            return cls(
                _C.parse_chip("chip", chips[0]).name if chips else None,
                None if memory is None else _C.parse_memory("memory", str(memory)),
                parse_kinds(arguments.get("fail_on") or ()),
            )
        except ValueError as error:
            raise pytest.fail.Exception(f"@pytest.mark.npu: {error}", pytrace=False) from None

    def use_chip(self) -> contextlib.AbstractContextManager[None]:
        if self.chip is None and self.memory is None:
            return contextlib.nullcontext()
        # pytest keeps the last failure's frames, and so its tensors, until the next test's body.
        for name in "last_type", "last_value", "last_traceback", "last_exc":
            vars(sys).pop(name, None)
        return use_chip(self.chip or _C.settings().chip.name, self.memory)


def _check_spelling(arguments: Mapping[str, object]) -> None:
    """Many projects have an `npu` mark of their own, so other keywords are left to them."""
    values = {"chip": [chip.name for chip in _C.chips()], "fail_on": list(KINDS)}
    for keyword in arguments.keys() - values:
        for meant in difflib.get_close_matches(keyword, values, n=1):
            if any(value in str(arguments[keyword]) for value in values[meant]):
                raise ValueError(f"there is no keyword {keyword!r}. Did you mean {meant!r}?")
