"""setup.py compiles what a change affects, and no more. Two tiny sources stand in for csrc/."""

import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import torch

from support import ROOT, isolated
from support.installing import copy_project

# Logs each source, and swaps the generated ones, which take seconds each, for an empty one.
COMPILER = """#!/bin/bash
for argument; do
  case $argument in
    *.cpp) basename "$argument" >> {log} ;;&
    */generated/*.cpp) arguments+=({empty}) ;;
    -shared) echo link >> {log} ;&
    *) arguments+=("$argument") ;;
  esac
done
exec c++ "${{arguments[@]}}"
"""


def build():
    """Runs setup.py, and returns what it compiled and whether it linked."""
    log = Path("log")
    log.write_text("")
    sys.argv = ["setup.py", "--quiet", "build_ext", "--inplace"]
    runpy.run_path("setup.py", run_name="__main__")
    return set(log.read_text().split())


@isolated(TORCH_NO_COMPILER_WRAPPER="1")
def test_a_change_rebuilds_only_what_depends_on_it(tmp_path):
    os.chdir(copy_project(tmp_path))
    shutil.rmtree("csrc")
    Path("csrc/include").mkdir(parents=True)
    Path("csrc/a.h").write_text("#define A 1\n")
    Path("csrc/a.cpp").write_text('#include "a.h"\nint a() { return A; }\n')
    Path("csrc/b.cpp").write_text("int b() { return 2; }\n")
    Path("empty.cpp").touch()
    compiler = tmp_path / "g++"
    compiler.write_text(COMPILER.format(log=tmp_path / "log", empty=tmp_path / "empty.cpp"))
    compiler.chmod(0o755)
    os.environ["CXX"] = str(compiler)

    everything = build()
    assert everything > {"a.cpp", "b.cpp", "RegisterNPU.cpp", "link"}
    assert build() == set()
    Path("csrc/b.cpp").touch()
    assert build() == {"b.cpp", "link"}
    Path("csrc/a.h").touch()
    assert build() == {"a.cpp", "link"}
    Path("csrc/b.cpp").unlink()
    assert build() == {"link"}
    everything.remove("b.cpp")
    os.environ["TORCHNPU_SIM_WERROR"] = "0" if os.environ.get("TORCHNPU_SIM_WERROR") == "1" else "1"
    assert build() == everything

    # An upgrade in place changes no path and no flag.
    torch.__version__ = torch.__version__.partition("+")[0] + ".post1"
    assert build() == everything
    assert torch.__version__ in Path("torchnpu_sim/_built_with.py").read_text()


@pytest.mark.parametrize("missing", ["torch", "yaml"])
def test_a_missing_build_requirement_is_named(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(SystemExit, match=f"{missing}.*pip install"):
        runpy.run_path(str(ROOT / "setup.py"))
