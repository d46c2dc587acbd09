"""Each patch of torch is needed, works, and can do without the others."""

import runpy
from pathlib import Path

from support import run_python
from support.ranks import LOOPBACK
from torchnpu_sim._compat.patches import PATCHES

FAULTS = Path(__file__).with_name("faults.py")
TARGETS = [patch.target for patch in PATCHES]


def test_every_fault_is_gone_with_the_patches():
    assert list(runpy.run_path(FAULTS)["CHECKS"]) == TARGETS
    result = run_python(FAULTS, "patched", env=LOOPBACK)
    assert result.returncode == 0, result.stderr
    assert "cannot patch" not in result.stderr


def test_each_fault_shows_without_its_patch():
    result = run_python(FAULTS, env=LOOPBACK)
    checks = [f"checking {target}" for target in TARGETS]
    assert result.stdout.splitlines() == [*checks, *checks, "not needed: []"], result.stderr
    assert result.stderr.count("cannot patch") == len(TARGETS)


def test_a_target_that_has_gone_disables_only_its_own_feature():
    code = f"""
        import runpy, sys, torch
        checks = runpy.run_path({str(FAULTS)!r})
        del torch.nn.parameter.UninitializedTensorMixin._allowed_methods  # an attribute,
        del torch._TorchCompileInductorWrapper  # a class
        sys.modules["torch._prims.rng_prims"] = None  # and a module
        import torchnpu_sim
        for name in "printing", "byteswap", "failed_backward", "default_backend", "device_mesh":
            checks[name]()
    """
    result = run_python(code=code, env=LOOPBACK)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("cannot patch") == 4
    assert "Without the patch, Module.npu() cannot move a lazy module" in result.stderr
