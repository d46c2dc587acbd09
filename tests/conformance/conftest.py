"""Picks the cases to run, marks the expected failures, and prints the counts."""

import collections
import itertools
import zlib

import pytest

from support import without_chip_rules

from .expected_failures import EXPECTED_FAILURES

ONE_IN = 8
SAMPLES_IN_PART = 6


def pytest_generate_tests(metafunc):
    """Parametrises `case` from the mapping of ids to cases that the module has for the test."""
    whole = metafunc.config.getoption("--whole-database")
    check = metafunc.function.__name__.removeprefix("test_")
    parameters = []
    for name, case in metafunc.module.CASES[check].items():
        key = f"{check}[{name}]"
        if whole or zlib.crc32(key.encode()) % ONE_IN == 0:
            reason = EXPECTED_FAILURES.get(key)
            marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
            parameters.append(pytest.param(case, id=name, marks=marks))
    metafunc.parametrize("case", parameters)


@pytest.fixture
def some(request):
    """Cuts samples down to a few, unless the whole database or an expected failure is run."""
    if request.config.getoption("--whole-database") or request.node.get_closest_marker("xfail"):
        return iter
    return lambda samples: itertools.islice(samples, SAMPLES_IN_PART)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Every chip then behaves as the ideal one."""
    pyfuncitem.obj = without_chip_rules(pyfuncitem.obj)
    return (yield)


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("--whole-database"):
        return
    counts = collections.defaultdict(collections.Counter)
    for outcome in ("passed", "xfailed", "skipped", "failed"):
        for report in terminalreporter.stats.get(outcome, ()):
            counts[report.nodeid.partition("::")[2].partition("[")[0]][outcome] += 1
    terminalreporter.section("conformance")
    for check, outcomes in sorted(counts.items()):
        terminalreporter.line(f"{check:<24}" + ", ".join(f"{n} {o}" for o, n in outcomes.items()))
