"""What `run` and `report` do with a report: compare it, print it, and gate on it."""

import dataclasses
from collections.abc import Sequence

from .._report import Report, merged, to_json
from .._report.gate import as_baseline, failure, without_baseline
from .._report.markup import to_github, to_markdown
from .._report.outline import places_of
from .._report.plan import Plan
from .._report.text import to_text

_FOR_PEOPLE = {"text": to_text, "markdown": to_markdown, "github": to_github}
FORMATS = (*_FOR_PEOPLE, "json", "baseline")


@dataclasses.dataclass(frozen=True)
class Review:
    baseline: Report
    fail_on: frozenset[str]
    lists_all: bool

    def conclude(self, report: Report, format: str = "text") -> tuple[str, str | None]:
        """What the baseline has not accepted, and a line on why that fails the gate, if it does."""
        new = without_baseline(report, self.baseline)
        reasons = failure(new, self.fail_on)
        return self._show(report, new, format), reasons and f"torchnpu-sim: failing on {reasons}"

    def _show(self, report: Report, new: Report, format: str) -> str:
        if format not in _FOR_PEOPLE:
            return to_json(new if format == "json" else as_baseline(new))
        text = _FOR_PEOPLE[format](new, brief=not self.lists_all, asked_for=self.fail_on)
        accepted = len(places_of(set(report.findings) - set(new.findings)))
        gap = "\n\n" if format == "markdown" else "\n"
        return text + (f"{gap}Places that the baseline accepts: {accepted}" if accepted else "")


def load_all(files: Sequence[str]) -> Report:
    reports = [Report.load(file) for file in files]
    whole = merged(
        sum(report.processes for report in reports),
        (finding for report in reports for finding in report.findings),
        (peak for report in reports for peak in report.peak_memory),
        (reason for report in reports for reason in report.incomplete),
    )
    plans = (report.plan for report in reports if report.plan is not None)
    return dataclasses.replace(whole, plan=max(plans, key=Plan.fullness, default=None))
