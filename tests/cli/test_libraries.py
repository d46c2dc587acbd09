"""Three jobs of tests/libraries, in one process, with whichever releases are installed."""

import pytest

from support.libraries import JOBS, run_job

CODE = f"""
import sys
sys.path.insert(0, {str(JOBS)!r})
import accelerate_loop, diffusers_pipeline
from accelerate.state import AcceleratorState
AcceleratorState._reset_state(reset_partial_state=True)
import transformers_trainer
"""


@pytest.mark.parametrize("transfer", ["0", pytest.param("1", marks=pytest.mark.slow)])
def test_libraries_find_the_npu_and_train_on_it(transfer, tmp_path):
    report = run_job("-c", CODE, folder=tmp_path, env={"TORCH_TRANSFER_TO_NPU": transfer})
    assert report.count("refusal") == 0
