"""Without the pinned Triton. tests/libraries/triton has the tests with it."""

import importlib
import re
import sys
import textwrap

import pytest
import torch

from support import ROOT, found, isolated
from torchnpu_sim import _triton


def write_triton(folder, version):
    """A package with just the class whose `run` launches a kernel."""
    (folder / "triton/runtime").mkdir(parents=True)
    (folder / "triton/__init__.py").write_text(f"__version__ = {version!r}")
    source = """
        class JITFunction:
            __name__ = "kernel"

            def run(self, *args, grid, warmup):
                return "launched"
    """
    (folder / "triton/runtime/jit.py").write_text(textwrap.dedent(source))
    sys.path.insert(0, str(folder))


@isolated()
def test_without_triton_nothing_is_loaded_or_offered():
    assert not {"triton", "ml_dtypes", "torchnpu_sim._triton.routing"} & sys.modules.keys()
    sys.path.clear()
    assert importlib.util.find_spec("triton") is None
    with pytest.raises(ModuleNotFoundError, match="No module named 'triton'"):
        importlib.import_module("triton")


@pytest.mark.parametrize(
    ("version", "reason"),
    [("3.9.0", "this is Triton 3.9.0"), (_triton.RELEASE, "adapting this Triton failed")],
)
@isolated()
def test_another_triton_is_refused_only_on_the_npu(version, reason, tmp_path):
    write_triton(tmp_path, version)
    kernel = importlib.import_module("triton.runtime.jit").JITFunction()
    assert kernel.run(torch.ones(1), grid=(1,), warmup=False) == "launched"
    with pytest.raises(NotImplementedError, match=f"{reason}.*triton=={_triton.RELEASE}"):
        kernel.run(1, (torch.ones(1, device="npu"),), grid=(1,), warmup=False)
    assert found("unsimulated") == [("kernel", 1)]


@pytest.mark.parametrize(
    "path", ["pyproject.toml", "tests/libraries/requirements.txt", "docs/guide/triton.md"]
)
def test_every_pin_names_the_adapted_release(path):
    assert set(re.findall(r"triton==([\d.]+)", (ROOT / path).read_text())) == {_triton.RELEASE}
