"""The command, and how it writes."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import pytest

import codegen
from codegen.cli import main

CUSTOM = "custom:\n  - func: f(Tensor x) -> Tensor\n    op_api: all_version\n"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.*")}


def run_python(*arguments, cwd, **variables):
    command = [sys.executable, *map(str, arguments)]
    env = {**os.environ, **variables}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def test_the_defaults_are_the_yaml_of_the_project_and_build_generated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([]) == 0
    assert "to_padded_tensor" in Path("build/generated/op_plugin/OpApiInterface.h").read_text()


def test_generate_returns_the_sources(write_yaml):
    names = ["RegisterNPU.cpp", "NestedTensorRegister.cpp", "CustomRegisterSchema.cpp"]
    assert codegen.generate(write_yaml(CUSTOM), "out") == [Path("out", name) for name in names]


@pytest.mark.parametrize(
    ("flags", "switch", "isolated"),
    [([], "", False), (["--aclnn-extension"], "", True), ([], "TRUE", True), ([], "0", True)],
)
def test_extension_mode(tmp_path, monkeypatch, sample_yaml, flags, switch, isolated):
    monkeypatch.setenv("ACLNN_EXTENSION_SWITCH", switch)
    assert main(["--yaml", str(sample_yaml), "--out", str(tmp_path), *flags]) == 0
    nested = (tmp_path / "NestedTensorRegister.cpp").read_text()
    assert ("to_padded_tensor" not in nested) == ("OpInterface.h" not in nested) == isolated


def test_only_changed_files_are_rewritten(write_yaml):
    codegen.generate(write_yaml(CUSTOM), "out")
    for path in Path("out").rglob("*.*"):
        os.utime(path, (0, 0))
    codegen.generate(write_yaml(f"# A comment moves every line.\n{CUSTOM}    tags: core\n"), "out")
    touched = [path.name for path in Path("out").rglob("*.*") if path.stat().st_mtime]
    assert touched == ["CustomRegisterSchema.cpp"]


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--yaml", "none.yaml"], "none.yaml: cannot read: No such file or directory"),
        (["--yaml", "out"], "out: cannot read: Is a directory"),
        (["--yaml", "b.json"], "b.json:1: the file must be a mapping"),
        (["--check-baseline", "b.json"], "b.json:1: the baseline must be one object"),
        (["--torch-version", "two"], "--torch-version: 'two' is not a torch version"),
        (["--out", "b.json"], "b.json/op_plugin/OpApiInterface.h: cannot write: Not a directory"),
    ],
)
def test_a_failure_is_one_line_and_keeps_the_old_output(write_yaml, capsys, flags, error):
    codegen.generate(write_yaml(""), "out")
    before = contents("out")
    Path("b.json").write_text("[]")
    assert main(["--yaml", str(write_yaml(CUSTOM)), "--out", "out", *flags]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(error)
    assert contents("out") == before


def test_another_target_leaves_out_what_the_installed_torch_cannot_take(write_yaml, capsys):
    path = write_yaml("""\
        official:
          - {func: "silu(Tensor self) -> Tensor", op_api: all_version}
          - {func: "relu(Tensor self, int dropped) -> Tensor", op_api: v2.1}
        """)
    assert main(["--yaml", str(path), "--out", "out", "--torch-version", "2.1"]) == 0
    out, err = capsys.readouterr()
    assert out == "out: 1 entry for torch v2.1\n"
    assert err.startswith("f.yaml:3: warning: left out: 'relu' does not fit the installed torch")


def test_a_copy_in_another_package_gives_the_same_bytes_without_torch(tmp_path, sample_yaml):
    shutil.copytree(Path(codegen.__file__).parent, tmp_path / "host" / "codegen")
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    flags = ["--yaml", sample_yaml, "--out", "copy"]
    result = run_python("-m", "host.codegen", *flags, cwd=tmp_path, PYTHONHASHSEED="1")
    assert (result.returncode, result.stderr) == (0, "")
    codegen.generate(sample_yaml, tmp_path / "own")
    assert contents(tmp_path / "copy") == contents(tmp_path / "own")


def test_a_missing_pyyaml_is_named(tmp_path):
    script = """if True:
        import runpy, sys, types
        sys.modules["yaml"] = types.ModuleType("yaml")  # What importing the folder gives.
        runpy.run_module("codegen", run_name="__main__")
        """
    result = run_python("-c", script, "--out", tmp_path, cwd=Path(codegen.__file__).parents[1])
    assert result.returncode == 1
    assert result.stderr.endswith("pip install PyYAML\n")
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("version", "left_out"), [("2.13", 0), ("2.7", 29)])
def test_the_files_of_op_plugin_go_through(upstream_data, tmp_path, capsys, version, left_out):
    flags = ["--yaml", upstream_data / "op_plugin_functions.yaml", "--torch-version", version]
    flags += ["--check-baseline", upstream_data / "torch_npu_OpApi_schema_all.json"]
    assert main([*map(str, flags), "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().err.count("uses Dimname") == left_out


@pytest.mark.skipif(
    not version("torch").startswith("2.13."), reason="another torch refuses some of the entries"
)
def test_every_active_entry_of_op_plugin_is_loaded(upstream_data):
    entries = codegen.load(upstream_data / "op_plugin_functions.yaml", "2.13").entries
    sections = Counter(entry.section for entry in entries)
    assert sections == {"official": 1020, "autograd": 1, "custom": 408, "quant": 3}
    assert sum(entry.kernels[0].name.endswith("_symint") for entry in entries) == 28
