"""Scratch copies of the project and scratch environments. Nothing here writes to the checkout."""

import os
import shutil
import site
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

from support import ROOT

_LEFT_BEHIND = shutil.ignore_patterns(
    "__pycache__", "*.so", "_built_with.py", "*.egg-info", "build", ".*_cache"
)
_TOP_LEVEL = ["pyproject.toml", "setup.py", "build_rules.py", "MANIFEST.in", "README.md"]
_FOLDERS = ["codegen", "csrc", "torchnpu_sim", "yaml"]


def copy_project(target):
    """What a build needs, with the links that an in-place build leaves in the package."""
    for name in _FOLDERS:
        shutil.copytree(ROOT / name, target / name, symlinks=True, ignore=_LEFT_BEHIND)
    for name in _TOP_LEVEL:
        shutil.copy(ROOT / name, target)
    return target


def copy_example(target):
    return Path(shutil.copytree(ROOT / "examples/softcap", target / "softcap", ignore=_LEFT_BEHIND))


def run(*command, cwd, env=None, check=True):
    """Runs a command that cannot see the checkout, and returns its output."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    assert (result.returncode == 0) == check, result.stdout
    return result.stdout


def build_sdist(project, folder):
    options = ["--sdist", "--no-isolation", "--skip-dependency-check", "--outdir", folder]
    run(sys.executable, "-m", "build", *options, cwd=project)
    (sdist,) = folder.glob("*.tar.gz")
    return sdist


def unpack(sdist):
    with tarfile.open(sdist) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(sdist.parent)
    return sdist.with_name(sdist.name.removesuffix(".tar.gz"))


class Environment:
    """A virtual environment that borrows this one's packages, torch above all, to save copying.

    An editable torchnpu_sim is not among them: the .pth files of a borrowed folder are not read.
    """

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "bin" / "python"
        if not self.python.exists():
            venv.create(folder, symlinks=True)
        (self.packages,) = folder.glob("lib/python*/site-packages")
        borrowed = self.packages / "borrowed.pth"
        if not borrowed.exists():
            borrowed.write_text("\n".join(site.getsitepackages()))

    def run(self, *arguments, cwd=None, **options):
        return run(self.python, *arguments, cwd=cwd or self.folder, **options)

    def install(self, *arguments, **options):
        pip = ["-m", "pip", "install", "--no-deps", "--ignore-installed", "--no-compile"]
        return self.run(*pip, *arguments, **options)

    def check_main_job(self):
        code = (
            "import torch, torchnpu_sim\n"
            "parts = [torch.ones(2), torch.ones(1)]\n"
            "nested = torch.nested.nested_tensor(parts, device='npu')\n"
            "padded = torch.nested.to_padded_tensor(nested, 0.5)\n"
            "print(padded.device, padded.tolist(), torchnpu_sim.__path__[0])\n"
        )
        expected = f"npu:0 [[1.0, 1.0], [1.0, 0.5]] {self.packages / 'torchnpu_sim'}"
        assert self.run("-W", "ignore", "-c", code).strip() == expected
