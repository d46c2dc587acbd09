"""The report for a terminal. It is safe to print, whatever the report's strings hold."""

import itertools
from collections.abc import Collection, Iterator

from . import Report
from .outline import Place, Section, headline, nothing, peak_lines, sections
from .plan_text import plan_lines
from .wording import printable

PLACES_ON_A_SCREEN = 8
_PEAKS_ON_A_SCREEN = 2


def to_text(report: Report, *, brief: bool = False, asked_for: Collection[str] = ()) -> str:
    """All of the report or, if `brief`, one screen that favours the kinds `asked_for`."""
    lines = [headline(report), *incomplete_lines(report)]
    shown = sections(report, PLACES_ON_A_SCREEN if brief else None, asked_for)
    for section in shown:
        if report.processes or section.has_findings:
            lines += section_lines(section)
    if report.processes:
        peaks = peak_lines(report, _PEAKS_ON_A_SCREEN if brief else None)
        lines.append("Peak memory:" if peaks else f"Peak memory: {nothing(report)}")
        lines += (f"  {peak}" for peak in peaks)
    if any(section.left_out for section in shown):
        command = "run" if report.plan is None else "plan"
        lines.append(
            f"To list every place, give --all or --report FILE to `torchnpu-sim {command}`."
        )
    if report.plan is not None:
        lines += ["", *plan_lines(report.plan, brief)]
    return "\n".join(lines)


def incomplete_lines(report: Report) -> list[str]:
    return [f"INCOMPLETE: {printable(reason)}" for reason in report.incomplete]


def section_lines(section: Section) -> Iterator[str]:
    places = f"{section.left_out} {'place' if section.left_out == 1 else 'places'}"
    yield section.title + (f", at {places}" if section.is_folded else "")
    for package, group in itertools.groupby(section.places, lambda place: place.package):
        if package:
            yield f"  in {package}"
        for place in group:
            yield from (("    " if package else "  ") + line for line in place_lines(place))
    if section.left_out and section.places:
        yield f"  and {places.replace(' ', ' more ')}"
    yield from (f"  Way out: {way}." for way in section.ways_out)


def place_lines(place: Place) -> list[str]:
    first, *rest = place.message
    context = f" ({place.context})" if place.context else ""
    # Without the bar, a line that starts with "::" would be a command to a CI runner.
    return [f"{place.count}x {place.where}{context}  {first}", *(f"  | {line}" for line in rest)]
