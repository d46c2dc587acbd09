"""The pytest plug-in of docs/guide/ci.md. The launcher loads it, and so does `-p`."""

import contextlib
import warnings
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from . import _C
from ._chip import use_chip
from ._pytest.expecting import watch_expecting_blocks
from ._pytest.marker import DESCRIPTION, Marker, marker_of, parse_chips
from ._pytest.watch import Watch
from ._report import Report
from ._report.gate import failure
from ._report.outline import sections
from ._report.text import PLACES_ON_A_SCREEN, place_lines, section_lines

__all__: list[str] = []

_CHIPS = pytest.StashKey[tuple[str, ...]]()
_WATCH = pytest.StashKey[Watch]()
_FAIL_ON = pytest.StashKey[frozenset[str]]()  # empty once the test has failed or been skipped


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("torchnpu_sim").addoption(
        "--npu-chips",
        metavar="A,B",
        help="run the tests marked npu on each of these chips, unless they name their own",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", DESCRIPTION)
    try:
        config.stash[_CHIPS] = parse_chips("--npu-chips", config.getoption("npu_chips") or ())
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    patches = pytest.MonkeyPatch()
    config.add_cleanup(patches.undo)
    watch_expecting_blocks(patches)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    try:
        marker = marker_of(metafunc.definition)
    except ValueError:  # the test reports it, and the others still run
        return
    chips = marker and (marker.chips or metafunc.config.stash[_CHIPS])
    if marker and chips and len(marker.chips) != 1:
        metafunc.parametrize("_npu_chip", chips, indirect=True)


@pytest.fixture(autouse=True)
def _npu_chip(request: pytest.FixtureRequest) -> Iterator[None]:
    """Surrounds a test and the fixtures of its own."""
    item = request.node
    watch = item.stash[_WATCH] = Watch()
    try:
        marker = marker_of(item)
    except ValueError as error:
        raise pytest.fail.Exception(f"@pytest.mark.npu: {error}", pytrace=False) from None
    if marker is None:
        yield
        return
    item.stash[_FAIL_ON] = marker.fail_on
    with watch.following_children(), _chip_of(request, marker):
        yield
    _gate(item)


def _chip_of(
    request: pytest.FixtureRequest, marker: Marker
) -> contextlib.AbstractContextManager[None]:
    chips = marker.chips or request.config.stash[_CHIPS]
    if len(marker.chips) != 1 and hasattr(request, "param"):
        chips = (request.param,)
    elif len(chips) > 1:
        message = (
            f"This test runs only on {chips[0]}: pytest cannot repeat a test of a unittest class, "
            "or one that was marked after its collection"
        )
        warnings.warn(pytest.PytestWarning(message), stacklevel=1)
    if not chips and marker.memory is None:
        return contextlib.nullcontext()
    return use_chip(chips[0] if chips else _C.settings().chip.name, marker.memory)


def _gate(item: pytest.Item) -> None:
    fail_on = item.stash.get(_FAIL_ON, None)
    if fail_on and (reasons := failure(item.stash[_WATCH].report(), fail_on)):
        pytest.fail(f"@pytest.mark.npu fails on {reasons}", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    __tracebackhide__ = True
    result = yield
    _gate(item)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, pytest.TestReport]:
    outcome: pytest.TestReport = yield
    watch = item.stash.get(_WATCH, None)
    if watch is None:
        return outcome
    if outcome.failed:
        _show(watch.report(), item.stash.get(_FAIL_ON, frozenset()), outcome)
    if not outcome.passed:
        item.stash[_FAIL_ON] = frozenset()
    if outcome.when == "teardown":  # whose properties go into JUnit's XML
        outcome.user_properties += _properties(watch.report())
        del item.stash[_WATCH]
    return outcome


def _show(report: Report, fail_on: frozenset[str], outcome: pytest.TestReport) -> None:
    shown = sections(report, PLACES_ON_A_SCREEN, fail_on)
    lines = [f"INCOMPLETE: {reason}" for reason in report.incomplete]
    lines += (
        line for each in shown if each.places or each.left_out for line in section_lines(each)
    )
    if not lines:
        return
    # As a part of the traceback, the section is in the text of JUnit's failure too.
    if add_section := getattr(outcome.longrepr, "addsection", None):
        add_section("npu findings", "\n".join(lines))
    else:
        outcome.sections.append(("npu findings", "\n".join(lines)))


def _properties(report: Report) -> Iterator[tuple[str, object]]:
    for section in sections(report, len(report.findings)):
        name = f"npu.{section.kind}"
        yield from ((name, "\n".join(place_lines(place))) for place in section.places)
        if section.left_out and not section.places:
            yield name, f"{report.count(section.kind)}x"
