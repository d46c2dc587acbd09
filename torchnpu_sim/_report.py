"""What would hurt on hardware: a value, its text, and the JSON of docs/guide/launcher.md."""

import dataclasses
import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from . import _C

_VERSION = 1
_Row = TypeVar("_Row", "Finding", "PeakMemory")

KINDS = {kind.name: kind for kind in _C.finding_kinds()}  # the gravest first


@dataclasses.dataclass(frozen=True)
class Finding:
    """One thing that happened `count` times at one line of the user's program."""

    kind: str
    op: str
    detail: str
    file: str
    line: int
    count: int


@dataclasses.dataclass(frozen=True)
class PeakMemory:
    """The most that one process ever held of a device's memory."""

    device: int
    chip: str
    total_bytes: int
    allocated_bytes: int
    reserved_bytes: int


@dataclasses.dataclass(frozen=True)
class Report:
    """The findings and the peak memory of the processes that used a device.

    `incomplete` has the reasons why some may be missing. It is empty if none are.
    """

    processes: int = 0
    findings: tuple[Finding, ...] = ()
    peak_memory: tuple[PeakMemory, ...] = ()
    incomplete: tuple[str, ...] = ()

    def count(self, kind: str) -> int:
        """How often findings of one kind, such as "fallback", happened."""
        _check_kind(kind)
        return sum(finding.count for finding in self.findings if finding.kind == kind)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report as JSON."""
        document = {"version": _VERSION, **dataclasses.asdict(self)}
        if not self.incomplete:
            del document["incomplete"]
        Path(path).write_text(json.dumps(document, indent=2) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        """Reads what `save` or the launcher wrote, and raises ValueError for any other content.

        Keys that it does not know are passed over.
        """
        try:
            document = json.loads(Path(path).read_bytes())
            if (version := _field(document, "version", int)) != _VERSION:
                raise ValueError(f"it has version {version}, and this release reads {_VERSION}")
            reasons = _field(document, "incomplete", list) if "incomplete" in document else []
            if not all(isinstance(reason, str) for reason in reasons):
                raise ValueError("'incomplete' is no list of str")
            findings = tuple(_row(Finding, row) for row in _field(document, "findings", list))
            for finding in findings:
                _check_kind(finding.kind)
            return cls(
                _field(document, "processes", int),
                findings,
                tuple(_row(PeakMemory, row) for row in _field(document, "peak_memory", list)),
                tuple(reasons),
            )
        except (ValueError, RecursionError) as error:
            raise ValueError(f"Cannot read {os.fspath(path)!r} as a report: {error}") from None

    def __str__(self) -> str:
        return to_text(self)


def report(*, clear: bool = False) -> Report:
    """What this process has met so far. Does not start the devices.

    With `clear`, the next report has only later findings. Peaks, and the launcher's report, stay.
    """
    if not _C.started() or _C.in_bad_fork():  # a forked child has only its parent's findings
        return Report()
    findings = [Finding(*row) for row in _C.findings()]
    if clear:
        _C.clear_findings()
    settings = _C.settings()
    peaks = (
        PeakMemory(device, settings.chip.name, settings.memory_bytes, *_C.lifetime_peaks(device))
        for device in range(settings.device_count)
    )
    return merged(1, findings, peaks)


def merged(processes: int, findings: Iterable[Finding], peaks: Iterable[PeakMemory]) -> Report:
    """Adds up equal findings, keeps each device's highest peaks, and puts both in order."""
    counts: Counter[Finding] = Counter()
    for finding in findings:
        counts[dataclasses.replace(finding, count=0)] += finding.count
    totals = [dataclasses.replace(finding, count=count) for finding, count in counts.items()]
    kinds = list(KINDS)
    totals.sort(key=lambda f: (kinds.index(f.kind), -f.count, f.file, f.line, f.op, f.detail))

    highest: dict[tuple[int, str, int], tuple[int, int]] = {}
    for peak in peaks:
        device = (peak.device, peak.chip, peak.total_bytes)
        allocated, reserved = highest.get(device, (0, 0))
        highest[device] = max(allocated, peak.allocated_bytes), max(reserved, peak.reserved_bytes)
    memory = (PeakMemory(*device, *sizes) for device, sizes in sorted(highest.items()))
    return Report(processes, tuple(totals), tuple(memory))


def to_text(report: Report, most_per_kind: int | None = None) -> str:
    """Safe to print, whatever the report's strings hold."""
    if report == Report():
        return "torchnpu_sim report: no process used an npu device."
    chips = ", ".join(sorted({peak.chip for peak in report.peak_memory}))
    processes = "1 process" if report.processes == 1 else f"{report.processes} processes"
    lines = [f"torchnpu_sim report: {processes}" + (f" on {chips}" if chips else "")]
    lines += (f"INCOMPLETE: {reason}" for reason in report.incomplete)
    nothing = "unknown" if report.incomplete else "none"
    for name, kind in KINDS.items():
        findings = [finding for finding in report.findings if finding.kind == name]
        if findings or kind.always_checked:
            lines.append(f"{kind.heading}: {report.count(name) or nothing}")
        shown = findings[:most_per_kind]
        lines += (line for finding in shown for line in _describe(finding))
        if left_out := len(findings) - len(shown):
            lines.append(f"  and {left_out} more, which --report FILE lists")
    used = [peak for peak in report.peak_memory if peak.reserved_bytes]
    lines.append("Peak memory:" if used else f"Peak memory: {nothing}")
    lines += (
        f"  npu:{peak.device}  {format_size(peak.allocated_bytes)} allocated, "
        f"{format_size(peak.reserved_bytes)} reserved, of {format_size(peak.total_bytes)}"
        for peak in used
    )
    return "\n".join(line if line.isprintable() else _escaped(line) for line in lines)


def format_size(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.2f} {unit}"
    return f"{size} bytes"


def _describe(finding: Finding) -> list[str]:
    first, *rest = finding.detail.split("\n")
    place = f"{_escaped(finding.file)}:{finding.line}"
    return [f"  {finding.count}x {place}  {finding.op}: {first}", *(f"      {s}" for s in rest)]


def _escaped(text: str) -> str:
    """As in a Python literal, which is also how warnings and race messages name files."""
    return repr(text)[1:-1]


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise ValueError(f"Unknown kind {kind!r}: the kinds are {', '.join(KINDS)}.")


def _field(mapping: object, key: str, expected: Any) -> Any:
    value: Any = mapping.get(key) if isinstance(mapping, dict) else None
    if type(value) is not expected:
        raise ValueError(f"{key!r} is missing, or is no {expected.__name__}")
    lowest = -1 if key == "line" else 0  # Python has instructions that belong to no line
    if expected is int and not lowest <= value < 1 << 63:
        raise ValueError(f"{key!r} is out of range: {value}")
    return value


def _row(row_type: type[_Row], mapping: object) -> _Row:
    return row_type(*(_field(mapping, f.name, f.type) for f in dataclasses.fields(row_type)))
