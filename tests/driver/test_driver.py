import os
import subprocess
from pathlib import Path

import pytest

from support import ROOT

SANITIZERS = [pytest.param(s, marks=pytest.mark.slow) for s in ("address,undefined", "thread")]


@pytest.mark.parametrize("sanitizer", [None, *SANITIZERS])
def test_the_driver_alone(sanitizer, tmp_path):
    sources = [Path(__file__).with_name("driver_test.cpp"), *ROOT.glob("csrc/driver/*.cpp")]
    flags = (
        [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-O1", "-g"] if sanitizer else []
    )
    compiler = [os.environ.get("CXX", "g++"), "-std=c++20", "-pthread", f"-I{ROOT / 'csrc'}"]
    subprocess.run([*compiler, *flags, *sources, "-o", tmp_path / "test"], check=True)
    result = subprocess.run([tmp_path / "test"], capture_output=True, text=True, timeout=600)
    assert (result.returncode, result.stdout) == (0, "all passed\n"), result.stderr
