import importlib.util

import pytest

import torchnpu_sim

# These files define kernels as they are imported, which `make test` does too.
collect_ignore_glob = [] if importlib.util.find_spec("triton") else ["test_*.py"]


@pytest.fixture(autouse=True)
def _fresh_report():
    torchnpu_sim.report(clear=True)
