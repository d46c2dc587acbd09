"""Runs Triton kernels on the npu, with Triton's interpreter. See docs/guide/triton.md.

This module waits for the program to import Triton. The others need it, and only `routing` works
with every release.
"""

import importlib
from types import ModuleType

from .._compat.importing import when_imported

RELEASE = "3.7.1"  # also in pyproject.toml


def adapt_when_imported() -> None:
    when_imported("triton", _adapt)


def _adapt(triton: ModuleType) -> None:
    """Never raises: the program may want Triton for another device."""
    from . import routing

    version = getattr(triton, "__version__", "unknown")
    if version != RELEASE:
        routing.refuse_npu_launches(f"this is Triton {version}")
        return
    try:
        importlib.import_module(f"{__name__}.install").install()
    except Exception as error:  # no ml_dtypes, or a fork with the same number
        routing.refuse_npu_launches(f"adapting this Triton failed with {error!r}")
