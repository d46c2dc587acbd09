"""Gathers one report from a tree of processes. See Note [Why a journal] in driver/journal.h."""

import atexit
import os
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ._report import Finding, PeakMemory, Report, merged

REPORT_VARIABLE = "TORCHNPU_SIM_REPORT"
_FOLDER_VARIABLE = "_TORCHNPU_SIM_JOURNALS"
_CLAIMED_VARIABLE = "_TORCHNPU_SIM_CLAIMED_REPORT"  # the report that an ancestor will write

_HEADER = struct.Struct("=qQ")
_KINDS = ("fallback", "refusal", "demotion", "synchronization", "race")  # as in FindingKind


class Collector:
    """Makes this process and its descendants keep journals, and claims TORCHNPU_SIM_REPORT.

    Within another collector's tree, the journals count for both.
    """

    def __init__(self) -> None:
        self._pid = os.getpid()
        self.path = _unclaimed_report()
        if self.path is not None:
            _prepare_to_write(self.path)
            os.environ[REPORT_VARIABLE] = os.environ[_CLAIMED_VARIABLE] = str(self.path)
        outer = os.environ.get(_FOLDER_VARIABLE, "")
        self._is_nested = os.path.isdir(outer)
        parent = outer if self._is_nested else None
        self._folder = Path(tempfile.mkdtemp(prefix="torchnpu_sim-", dir=parent))
        os.environ[_FOLDER_VARIABLE] = str(self._folder)

    def finish(self) -> Report:
        """Reads the journals, and removes them unless an outer collector needs them."""
        journals = list(self._folder.rglob("journal-*"))
        rows = [row for journal in journals for row in _read(journal.read_bytes())]
        if not self._is_nested:
            shutil.rmtree(self._folder, ignore_errors=True)
        return merged(
            len(journals),
            (row for row in rows if isinstance(row, Finding)),
            (row for row in rows if isinstance(row, PeakMemory)),
        )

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
        if os.getpid() == self._pid:  # forked children inherit exit hooks
            self.save(self.finish())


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


def _prepare_to_write(path: Path) -> None:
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
        raise ValueError(f"{REPORT_VARIABLE}='{path}' cannot be written: {problem}")


def _read(journal: bytes) -> Iterator[Finding | PeakMemory]:
    offset = 0
    while offset + _HEADER.size <= len(journal):
        value, size = _HEADER.unpack_from(journal, offset)
        start = offset + _HEADER.size
        label = journal[start : start + size]
        offset = start + (size + 7) // 8 * 8
        if len(label) < size:  # its process is still writing, or the disk was full
            return
        match label.decode(errors="replace").split("\0"):
            case ["finding", kind, op, detail, file, line] if value > 0:
                yield Finding(_KINDS[int(kind)], op, detail, file, int(line), value)
            case ["allocated", device, chip, total]:
                yield PeakMemory(int(device), chip, int(total), value, 0)
            case ["reserved", device, chip, total]:
                yield PeakMemory(int(device), chip, int(total), 0, value)
