"""The order of imports does not matter, and other devices keep Triton as it is."""

import sys

import pytest
import torch
import triton
import triton.language as tl

from support import run_python
from support.launcher import CLEAN

pytestmark = pytest.mark.libraries

PROGRAM = """
import triton.language as tl

@triton.jit
def double(x):
    at = tl.arange(0, 2)
    tl.store(x + at, tl.load(x + at) * 2 + tl.sum(tl.zeros((2,), tl.float32)))

{later}
for device in {devices}:
    x = torch.ones(2, device=device)
    double[(1,)](x)
    assert x.tolist() == [2, 2]
print([name for name, each in triton.backends.backends.items() if each.driver.is_active()])
"""
LAUNCHER = ["-m", "torchnpu_sim", "run", "--", sys.executable]
EXTENSION = "import triton.language.extra.cann.extension"


@pytest.mark.parametrize(
    ("launcher", "first", "later", "env"),
    [
        ([], "import torch, torchnpu_sim, triton", EXTENSION, {}),
        ([], "import triton", "import torch, torchnpu_sim", {}),
        ([], "import torch, torchnpu_sim, triton", "", {"TRITON_INTERPRET": "1"}),
        (LAUNCHER, EXTENSION, "import torch, torch_npu._inductor", {}),
        (LAUNCHER, "import torch, triton", "import torch_npu.contrib.transfer_to_npu", {}),
    ],
)
def test_a_program(launcher, first, later, env, tmp_path):
    devices = ["cpu", "npu", "cpu"] if env else ["npu"]
    (tmp_path / "program.py").write_text(first + PROGRAM.format(later=later, devices=devices))
    result = run_python(*launcher, "program.py", env=CLEAN | env, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "['ascend']\n"), result.stderr


def test_triton_still_compiles_for_a_gpu(tmp_path, monkeypatch):
    @triton.jit
    def total(x):
        tl.store(x, tl.exp(tl.load(x + tl.arange(0, 4))).sum(0).to(tl.int8))

    x = torch.zeros(4, device="npu")
    total[(1,)](x)
    assert x[0].item() == 4
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    source = triton.compiler.ASTSource(total, {"x": "*fp32"})
    compiled = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 80, 32))
    assert ".entry total" in compiled.asm["ptx"]


def test_a_real_gpu_keeps_its_driver(monkeypatch):
    monkeypatch.setattr(torch._C, "_cuda_getDeviceCount", lambda: 1, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    backends = triton.backends.backends
    assert [name for name in backends if backends[name].driver.is_active()] == ["nvidia"]
