"""Refuses, with a reason, to load the library where that would crash or clash."""

import importlib.util
import json
import shlex
import sys
from pathlib import Path

import torch

_PACKAGE = Path(__file__).parent


def _installed_from() -> str | None:
    """The source that pip recorded (PEP 610), if there is one to build from."""
    try:
        (record,) = _PACKAGE.parent.glob("torchnpu_sim-*.dist-info/direct_url.json")
        origin = json.loads(record.read_text())
        url: str = origin["url"]
        if vcs := origin.get("vcs_info"):
            return f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    except (OSError, ValueError, KeyError):
        return None
    return None if url.endswith(".whl") else url


def _rebuild_command() -> str:
    pip = f"{shlex.quote(sys.executable)} -m pip install --no-build-isolation --no-deps"
    if (_PACKAGE.parent / "csrc" / "include" / "torchnpu_sim").is_dir():
        return f"{pip} --editable {shlex.quote(str(_PACKAGE.parent))}"
    source = _installed_from()
    where = shlex.quote(source) if source else "<its checkout or sdist>"
    return f"{pip} --force-reinstall --no-cache-dir {where}"


def _check_build() -> None:
    if not all(importlib.util.find_spec(f"{__package__}.{x}") for x in ("_C", "_built_with")):
        raise ImportError(
            f"torchnpu_sim in {_PACKAGE} has not been built for this Python. If you have installed "
            "it with pip, start Python outside its checkout. Otherwise run `make` there."
        )
    from ._built_with import TORCH_VERSION

    # The CPU and CUDA builds of one release share their C++ interface.
    if TORCH_VERSION.partition("+")[0] != str(torch.__version__).partition("+")[0]:
        raise ImportError(
            f"torchnpu_sim was built against torch {TORCH_VERSION}, but torch {torch.__version__} "
            f"is installed. Rebuild it:\n    {_rebuild_command()}"
        )


def _check_backend_is_free() -> None:
    name = torch._C._get_privateuse1_backend_name()
    if name == "privateuseone":
        return
    owner = f"the '{name}' backend"
    if name == "npu" and "torch_npu" in sys.modules:
        owner = f"the real torch_npu ({getattr(sys.modules['torch_npu'], '__file__', None)})"
    raise ImportError(
        f"torchnpu_sim cannot share a process with {owner}, which is already loaded: PyTorch has "
        "room for one such device. Use an environment without it, or set "
        "TORCH_DEVICE_BACKEND_AUTOLOAD=0 and do not import it."
    )


_check_build()
_check_backend_is_free()
