"""What would hurt on hardware: a value, and the JSON of docs/guide/report.md."""

import dataclasses
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import _C
from .fields import field, parse
from .plan import Plan

_VERSION = 1
_RESUMED = re.compile(r"torch_dynamo_resume_in_(\w+?)_at_\d+")  # what follows a graph break

KINDS = {kind.name: kind for kind in _C.finding_kinds()}  # the gravest first


@dataclasses.dataclass(frozen=True)
class Finding:
    """One thing that happened `count` times at one place.

    `package` and `function` are None only in a report that was stored without them.
    """

    kind: str
    op: str
    detail: str
    file: str
    line: int
    count: int
    user_file: str | None = None
    user_line: int | None = None
    package: str | None = None
    function: str | None = None
    autograd_node: str | None = None
    test: str | None = None
    expected: bool = False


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

    `incomplete` has the reasons why some may be missing. It is empty if none are. `plan` is the
    answer of `torchnpu-sim plan`, and otherwise None.
    """

    processes: int = 0
    findings: tuple[Finding, ...] = ()
    peak_memory: tuple[PeakMemory, ...] = ()
    incomplete: tuple[str, ...] = ()
    plan: Plan | None = None

    def count(self, kind: str) -> int:
        """How often findings of one kind, such as "fallback", happened."""
        check_kind(kind)
        return sum(finding.count for finding in self.findings if finding.kind == kind)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report as JSON."""
        Path(path).write_text(to_json(self) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        """Reads what `save` or the launcher wrote, and raises ValueError for any other content.

        Keys that it does not know are passed over.
        """
        try:
            document = json.loads(Path(path).read_bytes())
            if (version := field(document, "version", int)) != _VERSION:
                raise ValueError(f"it has version {version}, and this release reads {_VERSION}")
            reasons = field(document, "incomplete", list, [])
            if not all(isinstance(reason, str) for reason in reasons):
                raise ValueError("'incomplete' is no list of str")
            findings = tuple(parse(Finding, row) for row in field(document, "findings", list))
            for finding in findings:
                check_kind(finding.kind)
            return cls(
                field(document, "processes", int),
                findings,
                tuple(parse(PeakMemory, row) for row in field(document, "peak_memory", list)),
                tuple(reasons),
                field(document, "plan", Plan | None),
            )
        except (ValueError, RecursionError) as error:
            raise ValueError(f"Cannot read {os.fspath(path)!r} as a report: {error}") from None

    def __str__(self) -> str:
        from .text import to_text

        return to_text(self)


def report(*, clear: bool = False) -> Report:
    """What this process has met so far. Does not start the devices.

    With `clear`, the next report has only later findings. Peaks, and the launcher's report, stay.
    """
    findings = [decode_finding(*row) for row in _C.findings(clear)]
    if not _C.started():
        return merged(0, findings, ())
    return merged(1, findings, (PeakMemory(*row) for row in _C.peaks()))


def decode_finding(fields: Sequence[bytes], count: int) -> Finding:
    """From `Finding::fields` in csrc/driver/findings.h. Raises ValueError for anything else."""
    kind, op, detail, file, line, user_file, user_line, package, function, node, test, expected = (
        each.decode(errors="surrogatepass") for each in fields
    )
    check_kind(kind)
    return Finding(
        *(kind, op, detail, file, int(line), count),
        user_file=user_file if user_line else None,
        user_line=int(user_line) if user_line else None,
        package=package,
        function=_RESUMED.sub(r"\1", function),
        autograd_node=node or None,
        test=test or None,
        expected=bool(expected),
    )


def merged(
    processes: int,
    findings: Iterable[Finding],
    peaks: Iterable[PeakMemory],
    incomplete: Iterable[str] = (),
) -> Report:
    """Adds up equal findings, keeps each device's highest peaks, and puts both in order."""
    counts: Counter[Finding] = Counter()
    for finding in findings:
        counts[dataclasses.replace(finding, count=0)] += finding.count
    totals = [dataclasses.replace(finding, count=count) for finding, count in counts.items()]
    kinds = list(KINDS)
    totals.sort(key=lambda f: (kinds.index(f.kind), -f.count, f.file, f.line, f.op, repr(f)))

    highest: dict[tuple[int, str, int], tuple[int, int]] = {}
    for peak in peaks:
        device = (peak.device, peak.chip, peak.total_bytes)
        allocated, reserved = highest.get(device, (0, 0))
        highest[device] = max(allocated, peak.allocated_bytes), max(reserved, peak.reserved_bytes)
    memory = (PeakMemory(*device, *sizes) for device, sizes in sorted(highest.items()))
    return Report(processes, tuple(totals), tuple(memory), tuple(incomplete))


def to_json(report: Report) -> str:
    document = {"version": _VERSION, **dataclasses.asdict(report)}
    if not report.incomplete:
        del document["incomplete"]
    if report.plan is None:
        del document["plan"]
    for row in document["findings"]:
        optional = ["autograd_node", "test", "expected"]
        if row["package"] is None:
            optional += ["user_file", "user_line", "package", "function"]
        for key in optional:
            if row[key] is None or row[key] is False:
                del row[key]
    return json.dumps(document, indent=2)


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise ValueError(f"Unknown kind {kind!r}: the kinds are {', '.join(KINDS)}.")
