"""What a report shows, and in which order, whatever the format."""

import dataclasses
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from . import KINDS, Finding, PeakMemory, Report
from .wording import escaped, format_size, printable, spelling, way_out

_FOLDED_KIND = "synchronization"
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/", re.DOTALL)


@dataclasses.dataclass(frozen=True)
class Place:
    """Findings that differ only in their tests and in the user's lines that led to them."""

    findings: tuple[Finding, ...]  # the most frequent first

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def count(self) -> int:
        return sum(finding.count for finding in self.findings)

    @property
    def package(self) -> str:
        """Empty for the user's own code."""
        first = self.first
        return "" if first.user_file == first.file else printable(first.package or "")

    @property
    def where(self) -> str:
        first = self.first
        return f"{escaped(short_path(first.file))}:{first.line}"

    @property
    def context(self) -> str:
        """Such as "from train.py:12, in MulBackward0". It may be empty."""
        first = self.first
        notes = []
        if first.user_file not in (None, first.file):
            others = len({(each.user_file, each.user_line) for each in self.findings}) - 1
            origin = f"{escaped(short_path(first.user_file or ''))}:{first.user_line}"
            notes.append(f"from {origin}" + (f" and {others} more" if others else ""))
        if first.autograd_node:
            notes.append(f"in {printable(first.autograd_node)}")
        if first.expected:
            notes.append("expected")
        return ", ".join(notes)

    @property
    def message(self) -> list[str]:
        first = self.first
        return list(map(printable, f"{spelling(first)}: {first.detail}".split("\n")))


@dataclasses.dataclass(frozen=True)
class Section:
    """One kind of finding."""

    kind: str
    title: str  # such as "Refusals: none"
    places: list[Place]  # by package, the user's own code first
    left_out: int  # how many more places there are

    @property
    def has_findings(self) -> bool:
        return bool(self.places or self.left_out)

    @property
    def is_folded(self) -> bool:
        """Whether its findings are only counted."""
        return self.has_findings and not self.places

    @property
    def ways_out(self) -> list[str]:
        ways = (way_out(place.first) for place in self.places)
        return list(dict.fromkeys(filter(None, ways)))


def sections(
    report: Report, most_places: int | None = None, asked_for: Collection[str] = ()
) -> list[Section]:
    """The gravest kind first.

    With `most_places`, host waits get none unless they are `asked_for`, and other kinds at least
    one. Kinds that are asked for come first in sharing out the rest.
    """
    found = {kind: places_of(f for f in report.findings if f.kind == kind) for kind in KINDS}
    shares = {kind: len(places) for kind, places in found.items()}
    if most_places is not None:
        listed = [kind for kind in KINDS if kind != _FOLDED_KIND or kind in asked_for]
        shares = {kind: int(kind in listed and bool(found[kind])) for kind in KINDS}
        for kind in sorted(listed, key=lambda kind: kind not in asked_for):
            spare = max(most_places - sum(shares.values()), 0)
            unexpected = sum(not place.first.expected for place in found[kind])
            shares[kind] = max(shares[kind], min(unexpected, shares[kind] + spare))
    return [
        Section(
            kind,
            _title(kind, report),
            _by_package(places[: shares[kind]]),
            len(places) - shares[kind],
        )
        for kind, places in found.items()
        if places or KINDS[kind].always_checked
    ]


def places_of(findings: Iterable[Finding]) -> list[Place]:
    """The most frequent first, and those that a test expected last."""
    alike = defaultdict(list)
    for each in sorted(findings, key=lambda finding: -finding.count):
        key = each.kind, each.op, each.detail, each.file, each.line
        alike[(*key, each.autograd_node, each.expected)].append(each)
    places = (Place(tuple(group)) for group in alike.values())
    return sorted(places, key=lambda place: (place.first.expected, -place.count))


def headline(report: Report) -> str:
    if not report.processes:
        return "torchnpu_sim report: no process used an npu device."
    chips = ", ".join(sorted({printable(peak.chip) for peak in report.peak_memory}))
    processes = "1 process" if report.processes == 1 else f"{report.processes} processes"
    return f"torchnpu_sim report: {processes}" + (f" on {chips}" if chips else "")


def peak_lines(report: Report, most: int | None = None) -> list[str]:
    """With `most`, only of the fullest devices."""
    used = [peak for peak in report.peak_memory if peak.reserved_bytes]
    fullest = sorted(used, key=lambda peak: -peak.reserved_bytes / max(peak.total_bytes, 1))[:most]
    names_chip = len({peak.chip for peak in report.peak_memory}) > 1
    lines = [_describe_peak(peak, names_chip) for peak in used if peak in fullest]
    return lines + ([f"and {len(used) - len(lines)} less full"] if len(used) > len(lines) else [])


def nothing(report: Report) -> str:
    return "unknown" if report.incomplete else "none"


def short_path(file: str) -> str:
    """From the folder of installed packages, or from the current one, if the file is within."""
    if installed := _INSTALLED.match(file):
        return file[installed.end() :]
    try:
        return path_within(os.getcwd(), file)
    except FileNotFoundError:  # the command has removed it
        return file


def path_within(folder: str, file: str) -> str:
    """A file outside the folder keeps its path."""
    return file.removeprefix(folder.rstrip(os.sep) + os.sep)


def _title(kind: str, report: Report) -> str:
    expected = sum(f.count for f in report.findings if f.kind == kind and f.expected)
    title = f"{KINDS[kind].heading}: {report.count(kind) or nothing(report)}"
    return title + (f", of which tests expected {expected}" if expected else "")


def _by_package(places: list[Place]) -> list[Place]:
    counts: Counter[str] = Counter()
    for place in places:
        counts[place.package] += place.count
    return sorted(places, key=lambda p: (p.package != "", -counts[p.package], p.package))


def _describe_peak(peak: PeakMemory, names_chip: bool) -> str:
    return (
        f"npu:{peak.device}  {format_size(peak.allocated_bytes)} allocated, "
        f"{format_size(peak.reserved_bytes)} reserved, of {format_size(peak.total_bytes)}"
    ) + (f" on {printable(peak.chip)}" if names_chip else "")
