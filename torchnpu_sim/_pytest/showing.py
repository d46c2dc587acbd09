"""Puts a test's findings into pytest's report of it."""

from collections.abc import Iterator

import pytest

from .._report import Report
from .._report.outline import sections
from .._report.text import PLACES_ON_A_SCREEN, incomplete_lines, place_lines, section_lines
from .watch import Watch

_TITLE = "npu findings"


def show(watch: Watch, outcome: pytest.TestReport) -> None:
    if outcome.failed and (text := _text(watch.report(), watch.fail_on)):
        # As a part of the traceback, the section is in the text of JUnit's failure too.
        if add_section := getattr(outcome.longrepr, "addsection", None):
            add_section(_TITLE, text)
        else:
            outcome.sections.append((_TITLE, text))
    if outcome.when == "teardown":  # whose properties go into JUnit's XML
        outcome.user_properties += _properties(watch.report())


def _text(report: Report, fail_on: frozenset[str]) -> str:
    lines = incomplete_lines(report)
    for section in sections(report, PLACES_ON_A_SCREEN, fail_on):
        if section.has_findings:
            lines += section_lines(section)
    return "\n".join(lines)


def _properties(report: Report) -> Iterator[tuple[str, object]]:
    for section in sections(report, len(report.findings)) if report.findings else ():
        name = f"npu.{section.kind}"
        yield from ((name, "\n".join(place_lines(place))) for place in section.places)
        if section.is_folded:
            yield name, f"{report.count(section.kind)}x"
