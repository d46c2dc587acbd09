"""setup.py compiles what a change affects, and no more. Tiny sources stand in for csrc/."""

import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import torch

from support import ROOT, isolated, run_isolated
from support.installing import copy_project

# Logs the text of each source, and leaves out the generated ones, which take seconds.
COMPILER = """#!/bin/bash
for argument; do
  case $argument in
    *.cpp) echo $argument; cat $argument ;;&
    */generated.cpp | */generated/driver.cpp) arguments+=(empty.cpp) ;;
    -shared) echo link ;&
    *) arguments+=("$argument") ;;
  esac
done >> log
exec c++ "${arguments[@]}"
"""


def build():
    """Runs setup.py, and returns what it compiled and whether it linked."""
    log = Path("log")
    log.write_text("")
    sys.argv = ["setup.py", "--quiet", "build_ext", "--inplace"]
    runpy.run_path("setup.py", run_name="__main__")
    return set(re.findall(r"\b(?:\w\.cpp|RegisterNPU\.cpp|link)\b", log.read_text()))


def edit(*names):
    for name in names:
        Path("csrc", name).touch()
    return build()


def tiny_project(folder):
    os.chdir(copy_project(folder))
    shutil.rmtree("csrc")
    for name in ("one/a", "one/b", "one/c", "two/d"):
        Path("csrc", name).parent.mkdir(parents=True, exist_ok=True)
        Path(f"csrc/{name}.cpp").write_text(f"int {name[-1]}() {{ return 1; }}\n")
    Path("csrc/two/e.cpp").write_text('#include "e.h"\n')
    Path("csrc/include").mkdir()
    for name in ("csrc/precompiled.h", "csrc/two/e.h", "empty.cpp"):
        Path(name).touch()
    compiler = folder / "g++"
    compiler.write_text(COMPILER)
    compiler.chmod(0o755)
    os.environ["CXX"] = str(compiler)


@isolated(TORCH_NO_COMPILER_WRAPPER="1")
def test_a_change_rebuilds_only_what_depends_on_it(tmp_path):
    tiny_project(tmp_path)
    first_folder = {"a.cpp", "b.cpp", "c.cpp", "link"}
    everything = {*first_folder, "d.cpp", "e.cpp", "RegisterNPU.cpp"}
    assert build() == everything
    assert build() == set()
    assert edit("two/e.h") == {"d.cpp", "e.cpp", "link"}

    # An edited file leaves its folder's unit, until too many have.
    assert edit("one/a.cpp") == first_folder
    assert edit("one/a.cpp") == {"a.cpp", "link"}
    assert build() == set()
    assert edit("one/b.cpp", "one/c.cpp") == first_folder
    assert edit("one/a.cpp") == first_folder
    Path("csrc/one/a.cpp").unlink()
    assert build() == {"link"}

    everything.remove("a.cpp")
    os.environ["TORCHNPU_SIM_WERROR"] = "0" if os.environ.get("TORCHNPU_SIM_WERROR") == "1" else "1"
    assert build() == everything
    # An upgrade in place changes no path.
    torch.__version__ = torch.__version__.partition("+")[0] + ".post1"
    assert build() == everything
    assert torch.__version__ in Path("torchnpu_sim/_built_with.py").read_text()


def build_and_fail(folder):
    tiny_project(folder)
    Path("csrc/two/d.cpp").write_text("no C++")
    with pytest.raises(SystemExit, match="compiler's messages"):
        build()


def test_the_build_shows_its_progress_and_the_compilers_messages(tmp_path):
    output = run_isolated(build_and_fail, tmp_path)
    assert re.search(r"\[\d/8, [\d.]+ s\] Compiling csrc/two", output)
    assert "csrc/two/d.cpp:1:1: error" in output


@pytest.mark.parametrize("missing", ["torch", "yaml"])
def test_a_missing_build_requirement_is_named(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(SystemExit, match=f"{missing}.*pip install"):
        runpy.run_path(str(ROOT / "setup.py"))
