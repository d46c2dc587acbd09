"""`torchnpu-sim plan`: `run` with no arithmetic, and with an answer at the end."""

import argparse
import contextlib
import dataclasses
import os
import sys
from pathlib import Path

from .._journal import Collector, prepare_to_write
from .._plan import answer, page
from .._plan.files import FileView
from .._plan.memory import Curves
from .._plan.ranks import variables_of_rank_zero
from .._plan.request import Overheads, Request
from .._report import Report
from ._run import Job

_NOTICE = (
    "torchnpu-sim plan: large tensors have no values, so printed losses and outputs mean nothing. "
    "No file will be changed."
)
_UNLOCKED = (
    "This kernel lacks the Landlock of Linux 6.2, so a program that bypasses the C library may "
    "have changed files."
)


class PlannedJob(Job):
    def __init__(self, options: argparse.Namespace, collector: Collector) -> None:
        """Raises OSError or ValueError if the plan cannot be made."""
        self._page = Path(options.html).absolute() if options.html is not None else None
        if self._page is not None:
            if collector.path is not None and self._page.resolve() == collector.path.resolve():
                raise ValueError(f"--html and --report name the same file, {self._page}")
            prepare_to_write(self._page, "--html ")
        folder = collector.folder
        self._request = Request(options.steps, options.ranks, str(folder), Overheads.load())
        self._view = FileView(exempt=folder)
        self._curves: Curves | None = None

    def announce(self) -> None:
        if self._request.ranks is not None:  # here, so that npu-smi shows as many cards
            os.environ.update(variables_of_rank_zero(self._request))
        with contextlib.suppress(OSError):
            os.write(2, f"{_NOTICE}\n".encode())

    def variables(self) -> dict[str, str]:
        return {"_TORCHNPU_SIM_PLAN": "1", **self._request.variables(), **self._view.variables()}

    def before_exec(self) -> None:
        self._view.lock_this_process()

    def complete(self, report: Report, status: int) -> Report:
        with contextlib.closing(self._view):
            plan, self._curves = answer.conclude(self._request, report, status)
            notes = plan.notes + (() if self._view.is_locked else (_UNLOCKED,))
            plan = dataclasses.replace(plan, files_left_out=self._view.changes(), notes=notes)
        return dataclasses.replace(report, plan=plan)

    def finish(self, report: Report) -> bool:
        try:
            if self._page is not None:
                self._page.write_text(page.to_page(report, self._curves), encoding="utf-8")
        except OSError as error:
            print(f"torchnpu_sim: cannot write the page: {error}", file=sys.stderr)
            return False
        return report.plan is not None and report.plan.passes
