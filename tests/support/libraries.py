"""Runs the programs of tests/libraries/jobs, which name neither torchnpu_sim nor torch_npu."""

import sys

from support import ROOT, run_python
from support.launcher import CLEAN
from support.ranks import LOOPBACK
from torchnpu_sim import Report

JOBS = ROOT / "tests/libraries/jobs"

_OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", **LOOPBACK}


def run_job(*arguments, folder, env, status=0):
    """Runs Python under the launcher, with `folder` as its home, and returns the report."""
    launcher = ["-m", "torchnpu_sim", "run", "--sanitize", "--report", "npu.json", "--"]
    env = CLEAN | _OFFLINE | {"HOME": str(folder)} | env
    result = run_python(*launcher, sys.executable, *arguments, env=env, cwd=folder)
    assert result.returncode == status, result.stdout + result.stderr
    print(result.stderr[result.stderr.rindex("torchnpu_sim report") :])
    report = Report.load(folder / "npu.json")
    assert report.peak_memory[0].allocated_bytes > 0
    return report
