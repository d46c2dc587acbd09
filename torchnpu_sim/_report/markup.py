"""The report for a pull request: as Markdown, and as annotations of GitHub Actions."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator

from . import Finding, Report, plan_text
from .gate import trips
from .outline import Place, headline, nothing, path_within, peak_lines, sections
from .wording import printable, way_out

_PLACES_IN_A_COMMENT = 50


def to_markdown(report: Report, *, brief: bool = False, asked_for: Collection[str] = ()) -> str:
    """Every string of the report is in a code span, where it cannot link, mention or format."""
    blocks = [f"### {_code(headline(report))}"]
    if report.plan is not None:
        blocks.append(f"**{_code(plan_text.headline(report.plan))}**")
    blocks += (f"**Incomplete:** {_code(reason)}" for reason in report.incomplete)
    for section in sections(report, _PLACES_IN_A_COMMENT if brief else None, asked_for):
        blocks.append(f"**{section.title}**")
        items = [_item(place) for place in section.places]
        if section.left_out:
            items.append(f"- places not listed: {section.left_out}")
        blocks.append("\n".join(items))
        blocks += (f"Way out: {way}." for way in section.ways_out)
    peaks = peak_lines(report)
    blocks.append("**Peak memory**" if peaks else f"**Peak memory: {nothing(report)}**")
    blocks.append("\n".join(f"- {_code(peak)}" for peak in peaks))
    return "\n\n".join(filter(None, blocks))


def _item(place: Place) -> str:
    package = f" in {_code(place.package)}" if place.package else ""
    context = f" ({_code(place.context)})" if place.context else ""
    message = _code(" ".join(line.strip() for line in place.message))
    return f"- {place.count}x{package} at {_code(place.where)}{context}: {message}"


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or not text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def to_github(report: Report, *, brief: bool = False, asked_for: Collection[str] = ()) -> str:
    """A workflow command for each of the user's lines. Kinds that are `asked_for` are errors."""
    lines = [
        _command("error", reason, title="npu: incomplete report") for reason in report.incomplete
    ]
    if report.plan is not None:
        level = "notice" if report.plan.passes else "error"
        lines.append(_command(level, plan_text.headline(report.plan), title="npu: plan"))
    for section in sections(report, len(report.findings) if brief else None, asked_for):
        for place in section.places:
            if not place.first.expected:
                lines += _annotations(place, asked_for)
        if section.is_folded:
            lines.append(_command("notice", section.title, title="npu"))
    return "\n".join(lines)


def _annotations(place: Place, fail_on: Collection[str]) -> Iterator[str]:
    first = place.first
    level = "notice" if first.kind == "synchronization" else "warning"
    text = [*place.message]
    if place.package:
        text.append(f"At {place.where}.")
    if first.autograd_node:
        text.append(f"In {first.autograd_node}.")
    if way := way_out(first):
        text.append(f"Way out: {way}.")
    counts: Counter[tuple[str, int]] = Counter()
    for finding in place.findings:
        counts[_user_line(finding)] += finding.count
    for (file, line), count in counts.items():
        yield _command(
            "error" if trips(first, fail_on) else level,
            *text,
            file=_in_workspace(file),
            line=str(max(line, 1)),
            title=f"npu: {first.kind} ({count}x)",
        )


def _user_line(finding: Finding) -> tuple[str, int]:
    if finding.user_file is None or finding.user_line is None:
        return finding.file, finding.line
    return finding.user_file, finding.user_line


def _in_workspace(file: str) -> str:
    return path_within(os.environ.get("GITHUB_WORKSPACE") or os.getcwd(), file)


def _command(level: str, *lines: str, **properties: str) -> str:
    def quoted(text: str, reserved: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in reserved else c for c in printable(text))

    listed = ",".join(f"{name}={quoted(value, '%:,')}" for name, value in properties.items())
    return f"::{level} {listed}::" + "%0A".join(quoted(line, "%") for line in lines)
