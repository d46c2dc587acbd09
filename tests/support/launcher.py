"""What the tests of the launcher and of the stand-in share."""

import importlib
import sys
import textwrap

from support import run_python
from torchnpu_sim._cli._run import SITE

# The tests may themselves run under the launcher.
CLEAN = dict.fromkeys(
    [f"TORCHNPU_SIM_{name}" for name in ("CHIP", "DEVICES", "MEMORY", "STRICT", "REPORT")], ""
)


def launch(*flags, code, env=None, cwd=None):
    """Runs Python code under the launcher, in two new interpreters."""
    command = ["-m", "torchnpu_sim", "run", *flags, "--", sys.executable]
    return run_python(*command, code=code, env=CLEAN | (env or {}), cwd=cwd)


def stand_in(submodule=None):
    """Imports torch_npu or a part of it. Only for isolated tests: libraries would notice it."""
    if str(SITE) not in sys.path:
        sys.path.insert(0, str(SITE))
    return importlib.import_module("torch_npu" if submodule is None else f"torch_npu.{submodule}")


def write_script(folder, code):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(code))
    return path


def line_of(path, text):
    (number,) = (n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return number
