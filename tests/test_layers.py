"""Each layer uses only those below it; docs/internals/architecture.md says why."""

import re

import pytest

from support import ROOT

RANKS = {
    "driver": 0,
    "preload": 0,
    "ascendc": 1,
    "device": 1,
    "profiler": 1,
    "graph": 2,
    "rules": 2,
    "standalone": 2,
    "launch": 3,
    "plan": 4,
    "aten": 5,
    "hccl": 5,
    "host_api": 5,
    "op_api": 5,
    "python": 6,
}
WITHOUT_TORCH = ("driver", "ascendc", "preload", "standalone")


def includes(folder):
    files = [path for path in (ROOT / "csrc" / folder).rglob("*") if path.is_file()]
    assert files
    pattern = re.compile(r'^#include [<"](.+)[>"]', re.MULTILINE)
    return {(path.name, header) for path in files for header in pattern.findall(path.read_text())}


def including(folder, pattern):
    return sorted(pair for pair in includes(folder) if re.match(pattern, pair[1]))


def test_every_folder_is_a_layer():
    assert {path.name for path in (ROOT / "csrc").iterdir()} == {*RANKS, "include", "precompiled.h"}


@pytest.mark.parametrize("layer", RANKS)
def test_a_layer_includes_only_those_below(layer):
    forbidden = [f"{other}/" for other in RANKS if other != layer and RANKS[other] >= RANKS[layer]]
    if layer != "python":
        forbidden += [r"Python\.h", "pybind11/", "torch/python", "torch/extension"]
    if layer != "op_api":
        forbidden += ["op_plugin/"]
    if RANKS[layer] < RANKS["launch"] and layer != "ascendc":
        forbidden += ["torchnpu_sim/"]
    if layer in WITHOUT_TORCH:
        forbidden += ["ATen/", "c10/", "torch/"]
        forbidden += [f"{other}/" for other in RANKS if other not in WITHOUT_TORCH]
    assert including(layer, "|".join(forbidden)) == []


def test_installed_headers_include_no_private_one():
    for _, header in including("include", "|".join(f"{layer}/" for layer in RANKS)):
        assert (ROOT / "csrc/include" / header).is_file()  # ascendc/ is a folder of both kinds


def test_the_generator_runs_without_the_package():
    for path in (ROOT / "codegen").glob("*.py"):
        assert not re.search(r"^\s*(from|import) (torch|torchnpu_sim)\b", path.read_text(), re.M), (
            path
        )
