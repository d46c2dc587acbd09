"""`torchnpu-sim run`: supervises a command, in which torch_npu is the stand-in."""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

from .. import _machine
from .._journal import Collector
from .._report import Report
from ._review import Review
from ._signals import SignalRelay

SITE = Path(__file__).parent.parent / "_site"

_PR_SET_PDEATHSIG = 1


class Job:
    """The places where `plan` adds to `run`, in their order."""

    def announce(self) -> None:
        pass

    def variables(self) -> dict[str, str]:
        return {}

    def before_exec(self) -> None:
        """Runs in the command's process."""

    def complete(self, report: Report, status: int) -> Report:
        """Runs while the journals' folder is still there."""
        return report

    def finish(self, report: Report) -> bool:
        """Returns whether all is well."""
        return True


def run(command: list[str], collector: Collector, review: Review, job: Job) -> int:
    """Ends as the command did: returns its exit status, or dies of the same signal."""
    job.announce()
    try:
        status = _supervise(command, job)
    except OSError as error:
        collector.save(collector.finish(lambda report: job.complete(report, 1)))
        print(f"torchnpu-sim: cannot run {command[0]!r}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126  # as a shell
    report = collector.finish(lambda report: job.complete(report, status))
    is_well = all([collector.save(report), job.finish(report)])
    shown, failure = review.conclude(report)
    text = f"{shown}\n{failure}" if failure else shown
    with contextlib.suppress(OSError):  # a closed pipe or terminal must not change the status
        os.write(2, f"\n{text}\n".encode())
    if status < 0:
        _die_of(-status)
        return 128 - status  # still here: signals do not kill a container's first process
    return status or (0 if is_well and not report.incomplete and not failure else 1)


def _environment() -> dict[str, str]:
    # First on the path, the stand-in and its metadata hide a real torch_npu.
    path = os.pathsep.join(filter(None, [str(SITE), os.environ.get("PYTHONPATH")]))
    stand_in = {"PYTHONPATH": path, "TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}
    return {**os.environ, **stand_in, **_machine.variables()}


def _supervise(command: list[str], job: Job) -> int:
    """The command stays in our process group, so that it can use the terminal."""
    prctl = ctypes.CDLL(None).prctl

    def before_exec() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # which we cannot catch
        job.before_exec()

    with contextlib.closing(SignalRelay()) as relay:
        environment = _environment() | job.variables()
        child = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=before_exec)
        return relay.wait_for(child)


def _die_of(number: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the command's core file
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)
