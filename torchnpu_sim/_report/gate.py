"""Decides which findings fail a run."""

import dataclasses
import os
from collections.abc import Collection
from typing import Any

from . import KINDS, Finding, Report, check_kind

_NO_CALLER: dict[str, Any] = dict.fromkeys(["user_file", "user_line", "autograd_node", "test"])


def parse_kinds(kinds: object) -> frozenset[str]:
    """From names, or from one string with commas between them."""
    given = kinds if isinstance(kinds, (list, tuple, set, frozenset)) else str(kinds).split(",")
    names = [str(name).strip() for name in given]
    for name in names:
        check_kind(name)
    return frozenset(names)


def without_baseline(report: Report, baseline: Report) -> Report:
    """Leaves out what the baseline has too, on whichever line and however often."""
    known = {_baseline_key(finding) for finding in baseline.findings if not finding.expected}
    new = (f for f in report.findings if known.isdisjoint([_in_function(f), _in_file(f)]))
    return dataclasses.replace(report, findings=tuple(new))


def as_baseline(report: Report) -> Report:
    """One finding for each thing that a baseline accepts, in an order that makes small diffs."""
    kept = {}
    for finding in sorted(report.findings, key=lambda finding: (finding.file, finding.line)):
        if not finding.expected:
            kept[repr(_baseline_key(finding))] = dataclasses.replace(
                finding, file=os.path.basename(finding.file), line=0, count=1, **_NO_CALLER
            )
    return Report(findings=tuple(kept[key] for key in sorted(kept)), incomplete=report.incomplete)


def trips(finding: Finding, fail_on: Collection[str]) -> bool:
    return finding.kind in fail_on and not finding.expected


def failure(report: Report, fail_on: Collection[str]) -> str | None:
    """Why the report fails, such as "refusal (1x), fallback (3x)", or None if it passes."""
    tripping = Report(findings=tuple(f for f in report.findings if trips(f, fail_on)))
    reasons = [f"{kind} ({count}x)" for kind in KINDS if (count := tripping.count(kind))]
    if fail_on and report.incomplete:
        reasons.append("an incomplete report")
    return ", ".join(reasons) or None


def _baseline_key(finding: Finding) -> tuple[str | None, ...]:
    return _in_file(finding) if finding.package is None else _in_function(finding)


def _in_function(finding: Finding) -> tuple[str | None, ...]:
    return finding.kind, finding.op, finding.package, finding.function


def _in_file(finding: Finding) -> tuple[str, ...]:
    """For a baseline that was stored without packages and functions."""
    return finding.kind, finding.op, os.path.basename(finding.file)
