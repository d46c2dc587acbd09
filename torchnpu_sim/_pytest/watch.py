"""Gathers the findings of one test, and gates it."""

import contextlib
from collections.abc import Iterator

import pytest

from .. import _C
from .._journal import Journals
from .._report import Finding, Report, decode_finding, merged
from .._report.gate import failure
from .marker import Marker


class Watch:
    def __init__(self) -> None:
        self.fail_on: frozenset[str] = frozenset()
        self._own: list[Finding] = []
        self._journals: Journals | None = None
        self._final: Report | None = None
        self._has_passed = False

    @contextlib.contextmanager
    def surrounding(self, marker: Marker) -> Iterator[None]:
        """Findings before and after this block belong to other tests, or to wider fixtures."""
        _C.take_test_findings()
        self.fail_on = marker.fail_on
        with contextlib.ExitStack() as undo:
            if marker != Marker():
                self._journals = undo.enter_context(contextlib.closing(Journals()))
                patches = undo.enter_context(pytest.MonkeyPatch.context())
                for name, value in self._journals.environment.items():
                    patches.setenv(name, value)
            try:
                with marker.use_chip():
                    yield
            finally:
                self._final = self.report()
        if self._has_passed:
            self._gate()  # for the teardown

    def after_passing(self) -> None:
        self._gate()
        self._has_passed = True

    def report(self) -> Report:
        """With those of the processes that a marked test has started."""
        if self._final is not None:
            return self._final
        self._own += (decode_finding(*row) for row in _C.take_test_findings())
        children = self._journals.read(own=False) if self._journals else Report()
        return merged(0, [*self._own, *children.findings], (), children.incomplete)

    def _gate(self) -> None:
        if self.fail_on and (reasons := failure(self.report(), self.fail_on)):
            pytest.fail(f"@pytest.mark.npu fails on {reasons}", pytrace=False)
