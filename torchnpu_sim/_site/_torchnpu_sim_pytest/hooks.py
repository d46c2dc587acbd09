"""The hooks of the pytest plug-in: see docs/guide/ci.md.

A suite may set variables before it imports torch, so the simulator is imported only once the suite
has done so, or has asked for a chip.
"""

import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from .expecting import watch_expecting_blocks

if TYPE_CHECKING:
    from torchnpu_sim._pytest.watch import Watch

_WATCH: "pytest.StashKey[Watch]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("torchnpu_sim").addoption(
        "--npu-chips",
        metavar="A,B",
        help="run the tests marked npu on each of these chips, unless they name their own",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "npu(chip=None, memory=None, fail_on=()): run on this simulated chip, or on each of a "
        "list, with this much memory, and fail on findings of these kinds",
    )
    patches = pytest.MonkeyPatch()
    config.add_cleanup(patches.undo)
    watch_expecting_blocks(patches)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """The names are checked when each test is set up."""
    chips, is_repeated = _chips_of(metafunc.definition)
    if is_repeated:
        metafunc.parametrize("_npu_chip", chips, indirect=True)


@pytest.fixture(autouse=True)
def _npu_chip(request: pytest.FixtureRequest) -> Iterator[None]:
    """Surrounds a test and the fixtures of its own."""
    item = request.node
    arguments = _arguments_of(item)
    chips, is_repeated = _chips_of(item)
    if not (chips or arguments or "torchnpu_sim" in sys.modules):
        yield
        return
    from torchnpu_sim._pytest.marker import Marker
    from torchnpu_sim._pytest.watch import Watch

    if is_repeated and hasattr(request, "param"):
        chips = [request.param]
    watch = item.stash[_WATCH] = Watch()
    with watch.surrounding(Marker.parse(chips, arguments)):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    __tracebackhide__ = True
    result = yield
    if _WATCH in item.stash:
        item.stash[_WATCH].after_passing()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, pytest.TestReport]:
    outcome: pytest.TestReport = yield
    if _WATCH in item.stash or (outcome.failed and "torchnpu_sim" in sys.modules):
        from torchnpu_sim._pytest.showing import show
        from torchnpu_sim._pytest.watch import Watch

        show(item.stash.get(_WATCH, None) or Watch(), outcome)
    if outcome.when == "teardown" and _WATCH in item.stash:
        del item.stash[_WATCH]
    return outcome


def _arguments_of(item: pytest.Item) -> dict[str, object]:
    """For each keyword, the closest mark wins."""
    marks = reversed(list(item.iter_markers("npu")))
    return {key: value for mark in marks for key, value in mark.kwargs.items()}


def _chips_of(item: pytest.Item) -> tuple[list[str], bool]:
    """A test's chips, and whether it is repeated for each, with the chip in its id."""
    if own := _names(_arguments_of(item).get("chip")):
        return own, len(own) > 1
    chips = _names(item.config.getoption("npu_chips")) if item.get_closest_marker("npu") else []
    return chips, bool(chips)


def _names(chips: object) -> list[str]:
    """From a list, or from one string with commas between them."""
    given = chips if isinstance(chips, (list, tuple)) else str(chips).split(",") if chips else []
    return list(dict.fromkeys(str(name).strip() for name in given))
