"""Gathers the findings of one test."""

import contextlib
import os
from collections.abc import Iterator

import pytest

from .. import _C
from .._journal import Journals
from .._report import Finding, Report, decode_finding, merged


class Watch:
    """The findings of this process from now on, and of its children within `following_children`."""

    def __init__(self) -> None:
        _C.take_test_findings()  # those of collection and of wider fixtures
        self._own: list[Finding] = []
        self._journals: Journals | None = None
        self._children = Report()

    @contextlib.contextmanager
    def following_children(self) -> Iterator[None]:
        with contextlib.closing(Journals()) as journals, pytest.MonkeyPatch.context() as patches:
            for name, value in journals.environment.items():
                patches.setitem(os.environ, name, value)
            self._journals = journals
            yield
            self.report()
            self._journals = None

    def report(self) -> Report:
        self._own += (decode_finding(*row) for row in _C.take_test_findings())
        if self._journals is not None:
            self._children = self._journals.read(own=False)
        return merged(0, [*self._own, *self._children.findings], (), self._children.incomplete)
