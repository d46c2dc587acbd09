"""transformers, accelerate and diffusers, unpatched, under the launcher."""

import sys
from pathlib import Path

import pytest

from support import run_python
from support.launcher import CLEAN
from torchnpu_sim import Report

SCRIPT = Path(__file__).with_name("use_libraries.py")


@pytest.mark.parametrize("transfer", ["0", pytest.param("1", marks=pytest.mark.slow)])
def test_libraries_find_the_npu_and_trainer_trains_on_it(transfer, tmp_path):
    command = ["-m", "torchnpu_sim", "run", "--report", "npu.json", "--", sys.executable, SCRIPT]
    env = CLEAN | {"HF_HUB_OFFLINE": "1", "TORCH_TRANSFER_TO_NPU": transfer}
    result = run_python(*command, env=env, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    report = Report.load(tmp_path / "npu.json")
    assert report.count("refusal") == 0
    assert report.peak_memory[0].allocated_bytes > 0
