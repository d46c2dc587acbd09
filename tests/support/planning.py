"""What the tests of `torchnpu-sim plan` share."""

import dataclasses
import os
import sys
from pathlib import Path

from support import ROOT, run_isolated
from support.launcher import CLEAN
from support.ranks import LOOPBACK
from torchnpu_sim import _C, Report, _cli
from torchnpu_sim._plan import answer, process
from torchnpu_sim._plan.request import Overheads, Request

JOBS = ROOT / "tests/plan/jobs"
MIB = 1 << 20


@dataclasses.dataclass
class Outcome:
    status: int
    output: str
    report: Report

    def lines(self, start):
        return [line for line in self.output.splitlines() if line.startswith(start)]


def _main(arguments, folder):
    os.chdir(folder)
    print(f"status {_cli.main(arguments)}")


def command(action, *arguments, folder, env=None):
    """Runs `torchnpu-sim`, whose report goes beside `folder`. "python" is this interpreter."""
    report = Path(f"{folder}.json")
    words = [sys.executable if word == "python" else str(word) for word in arguments]
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    offline = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "PYTHONPATH": path, **LOOPBACK}
    output = run_isolated(
        _main, [action, "--report", str(report), *words], folder, env=CLEAN | offline | (env or {})
    )
    return Outcome(int(output.split()[-1]), output, Report.load(report))


def on_two_real_ranks(*arguments, folder):
    """They meet in a file, since torchrun's store would listen on every interface."""
    both = 'RANK=1 LOCAL_RANK=1 "$@" >/dev/null & RANK=0 LOCAL_RANK=0 "$@" && wait $!'
    env = {"WORLD_SIZE": "2", "MEETING": f"file://{folder}/store"}
    return command("run", "--", "sh", "-c", both, "sh", *arguments, folder=folder, env=env)


def start_plan(folder, steps=3, ranks=None, memory=None):
    """Makes an isolated test a process of a plan. Returns a function that gives the answer."""
    request = Request(steps, ranks, str(folder), Overheads.load())
    os.environ.update(request.variables(), TORCHNPU_SIM_MEMORY=str(memory or ""))
    _C.start_planning()
    planned = process.start()

    def conclude():
        for earlier in Path(folder).glob("plan-*"):
            earlier.unlink()
        planned.write_record().touch()
        return answer.conclude(request, Report(processes=1), status=0)[0]

    return conclude
