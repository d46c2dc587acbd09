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
    marks = list(metafunc.definition.iter_markers("npu"))
    own = _names(next((mark.kwargs["chip"] for mark in marks if "chip" in mark.kwargs), None))
    chips = own or _names(metafunc.config.getoption("npu_chips"))
    if marks and chips and len(own) != 1:
        metafunc.parametrize("_npu_chip", chips, indirect=True)


@pytest.fixture(autouse=True)
def _npu_chip(request: pytest.FixtureRequest) -> Iterator[None]:
    """Surrounds a test and the fixtures of its own."""
    item = request.node
    marks = list(item.iter_markers("npu"))
    arguments = {key: value for mark in reversed(marks) for key, value in mark.kwargs.items()}
    chips = _names(arguments.get("chip")) or _names(marks and request.config.getoption("npu_chips"))
    if not (chips or arguments or "torchnpu_sim" in sys.modules):
        yield
        return
    from torchnpu_sim._pytest.marker import Marker
    from torchnpu_sim._pytest.watch import Watch

    if hasattr(request, "param") and len(_names(arguments.get("chip"))) != 1:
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


def _names(chips: object) -> list[str]:
    """From a list, or from one string with commas between them."""
    given = chips if isinstance(chips, (list, tuple)) else str(chips).split(",") if chips else []
    return list(dict.fromkeys(str(name).strip() for name in given))
