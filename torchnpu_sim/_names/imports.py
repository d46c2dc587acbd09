"""Hooks into the modules of `torch.npu` and of the stand-in, and into the import of their parts."""

import contextlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FrameType, ModuleType
from typing import Any

from .._compat.private import hidden_from_dynamo
from . import lookups, real


def watch(module: ModuleType, module_name: str) -> None:
    """Explains the look-ups that fail in `module`. Its own `__getattr__` is asked first."""
    own_hook = vars(module).get("__getattr__")

    @hidden_from_dynamo
    def hook(name: str) -> Any:
        caller = sys._getframe(1)
        if _prepares_from_import(caller):
            raise AttributeError(name)
        if own_hook is not None:
            with contextlib.suppress(AttributeError):
                return own_hook(name)
        raise lookups.missing_attribute(module, module_name, name, caller)

    vars(module)["__getattr__"] = hook
    # A module here may be a package there, and Python seeks the submodules of packages only.
    vars(module).setdefault("__path__", [])


class Finder:
    """For the front of `sys.meta_path`: watches each submodule, and records a missing one."""

    @hidden_from_dynamo
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith(("torch_npu.", "torch.npu.", "torchair.", "npugraph_ex.")):
            return None
        spec = PathFinder.find_spec(fullname, path, target)
        if spec is None:
            _record_missing_module(fullname.replace("torch_npu.npu.", "torch.npu."))
        elif isinstance(spec.loader, SourceFileLoader):
            spec.loader = _WatchingLoader(fullname, spec.loader.path)
        return spec


class _WatchingLoader(SourceFileLoader):
    @hidden_from_dynamo
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        watch(module, self.name)


def _record_missing_module(name: str) -> None:
    caller = sys._getframe(2)
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("importlib"):
        if _prepares_from_import(caller):
            return
        caller = caller.f_back
    if name in real.modules():
        lookups.record(name, caller)


def _prepares_from_import(frame: FrameType) -> bool:
    """`from a import b` probes for `b`, then tries to import it, and then looks it up.

    Only the last step counts, so that the statement is one look-up.
    """
    return frame.f_code.co_name == "_handle_fromlist"
