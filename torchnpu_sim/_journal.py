"""Gathers one report from a tree of processes. See Note [Why a journal] in driver/journal.h."""

import atexit
import contextlib
import os
import shutil
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from . import _C
from ._report import Finding, PeakMemory, Report, decode_finding, merged

REPORT_VARIABLE = "TORCHNPU_SIM_REPORT"
_FOLDER_VARIABLE = "_TORCHNPU_SIM_JOURNALS"
_ROLL_CALLS_VARIABLE = "_TORCHNPU_SIM_ROLL_CALLS"
_CLAIMED_VARIABLE = "_TORCHNPU_SIM_CLAIMED_REPORT"  # the report that an ancestor will write

_HEADER = struct.Struct("=qQ")


class Journals:
    """The journals of the processes that start theirs with `environment` set.

    Within the tree of other `Journals`, they count for both.
    """

    def __init__(self) -> None:
        outer = os.environ.get(_FOLDER_VARIABLE, "")
        outer_tickets = os.environ.get(_ROLL_CALLS_VARIABLE, "") if outer else ""
        self._roll_call = _C.RollCall()  # see Note [Why a roll call] in driver/roll_call.h
        self._is_nested = os.path.isdir(outer)
        parent = outer if self._is_nested else None
        self._folder = Path(tempfile.mkdtemp(prefix="torchnpu_sim-", dir=parent)).absolute()
        self.environment = {
            _FOLDER_VARIABLE: str(self._folder),
            _ROLL_CALLS_VARIABLE: f"{self._roll_call.ticket} {outer_tickets}",
        }

    def read(self, *, own: bool = True) -> Report:
        """Without `own`, this process's findings and peaks are left out."""
        expected = self._roll_call.processes  # first, since a process answers before it writes
        journals = [Path(top, name) for top, _, names in os.walk(self._folder) for name in names]
        journals = [path for path in journals if path.name.startswith("journal-")]
        processes = max(expected, len(journals))
        findings: list[Finding] = []
        peaks: list[PeakMemory] = []
        problems = []
        for journal in journals:
            if not own and journal.name.startswith(f"journal-{os.getpid()}-"):
                continue
            earlier_peaks = len(peaks)
            try:
                for row in _read(journal.read_bytes()):  # one by one, to keep what precedes damage
                    if isinstance(row, Finding):
                        findings.append(row)
                    else:
                        peaks.append(row)
                processes -= len(peaks) == earlier_peaks  # it never started its devices
            except (OSError, ValueError) as error:
                problems.append(f"cannot read {journal}: {error}")
        if code := self._roll_call.error:
            cause = os.strerror(code)
            problems.insert(0, f"a process could not write its journal in {self._folder}: {cause}")
        if (missing := expected - len(journals)) > 0:
            problems.append(f"{missing} of {expected} journals are missing from {self._folder}")
        return merged(processes, findings, peaks, problems)

    def close(self) -> None:
        """Removes the journals, unless the outer `Journals` need them."""
        if not self._is_nested:
            shutil.rmtree(self._folder, ignore_errors=True)


class Collector:
    """Makes this process and its descendants keep journals, and claims TORCHNPU_SIM_REPORT."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self.path = _unclaimed_report()
        if self.path is not None:
            prepare_to_write(self.path, f"{REPORT_VARIABLE}=")
            os.environ[REPORT_VARIABLE] = os.environ[_CLAIMED_VARIABLE] = str(self.path)
        self._journals = Journals()
        os.environ.update(self._journals.environment)
        self.folder = Path(self._journals.environment[_FOLDER_VARIABLE])

    def finish(self, complete: Callable[[Report], Report] = lambda report: report) -> Report:
        """`complete` may add what the processes have left in `folder`."""
        with contextlib.closing(self._journals):
            return complete(self._journals.read())

    def save(self, report: Report) -> bool:
        """Writes the claimed report, if there is one. Prints why, and returns False, on failure."""
        try:
            if self.path is not None:
                report.save(self.path)
        except OSError as error:
            print(f"torchnpu_sim: cannot write the report: {error}", file=sys.stderr)
            return False
        return True

    def save_at_exit(self) -> None:
        if os.getpid() != self._pid:  # forked children inherit exit hooks
            return
        report = self.finish()
        if not self.save(report) or report.incomplete:
            _C.fail_at_exit()
        if report.incomplete:
            from ._report.text import to_text  # here, to keep it out of every import

            print(to_text(report, brief=True), file=sys.stderr)


def collect_if_asked() -> None:
    """Serves TORCHNPU_SIM_REPORT where there is no launcher to do so."""
    if _unclaimed_report() is not None and not _is_our_command():
        atexit.register(Collector().save_at_exit)


def _is_our_command() -> bool:
    """The command imports the package too, but only `run` reports, with its own collector."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # the module is still being looked for; its arguments follow it
        return sys.orig_argv[-len(sys.argv)] in ("torchnpu_sim", "-mtorchnpu_sim")
    return os.path.basename(program) == "torchnpu-sim"


def _unclaimed_report() -> Path | None:
    name = os.environ.get(REPORT_VARIABLE)
    if not name or name == os.environ.get(_CLAIMED_VARIABLE):
        return None
    return Path(name).absolute()


def prepare_to_write(path: Path, setting: str) -> None:
    """Fails now, rather than after a long run."""
    problem = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            problem = "it is a folder"
        elif not os.access(path if path.exists() else path.parent, os.W_OK):
            problem = "permission denied"
    except OSError as error:
        problem = str(error)
    if problem is not None:
        raise ValueError(f"{setting}{str(path)!r} cannot be written: {problem}")


def _read(journal: bytes) -> Iterator[Finding | PeakMemory]:
    """Raises ValueError where the journal is damaged."""
    offset = 0
    while offset == 0 or offset < len(journal):  # a journal starts with its first entry
        start = offset + _HEADER.size
        if start > len(journal):
            raise ValueError("it is cut short")
        value, size = _HEADER.unpack_from(journal, offset)
        offset = start + (size + 7) // 8 * 8
        if offset > len(journal):
            raise ValueError("it is cut short")
        match journal[start : start + size].split(b"\xff"):
            case [b"finding", *fields]:
                if value > 0:
                    yield decode_finding(fields, value)
            case [b"allocated", device, chip, total]:
                yield PeakMemory(int(device), chip.decode(), int(total), value, 0)
            case [b"reserved", device, chip, total]:
                yield PeakMemory(int(device), chip.decode(), int(total), 0, value)
            case _:
                raise ValueError("it is damaged, or comes from another release")
