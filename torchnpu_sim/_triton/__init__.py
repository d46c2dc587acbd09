"""Runs Triton kernels on the npu, with Triton's interpreter. See docs/guide/triton.md.

This module waits for the program to import Triton. The others need it, and only `routing` works
with every release.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._compat.private import hidden_from_dynamo

RELEASE = "3.7.1"  # also in pyproject.toml


def adapt_when_imported() -> None:
    if sys.modules.get("triton") is not None:
        _adapt(sys.modules["triton"])
    else:
        sys.meta_path.insert(0, _Finder())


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


class _Finder:
    """For the front of `sys.meta_path`: finds Triton as the other finders do."""

    @hidden_from_dynamo
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname != "triton":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(fullname, path) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _AdaptingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _AdaptingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    @hidden_from_dynamo
    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _adapt(module)
