"""Introduces the device to torch's Python side. Nothing here starts it."""

import importlib
import os
import re
import sys
import sysconfig

import torch

from . import _C, _hccl, _npu, _plan, _triton
from ._compat import patches, private
from ._names import imports


def register() -> None:
    torch.utils.rename_privateuse1_backend("npu")
    private.register_device_module("npu", _npu)
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{_npu.__name__}."):  # for `from torch.npu.amp import ...`
            alias = name.replace(_npu.__name__, "torch.npu")
            sys.modules[alias] = module
            imports.watch(module, alias)
    imports.watch(_npu, "torch.npu")
    sys.meta_path.insert(0, imports.Finder())
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    patches.apply()
    _hccl.register()
    _C.locate_calls(_hidden_files(), _installed_files())
    _triton.adapt_when_imported()
    _plan.join_if_asked()


def finish_autoload() -> None:
    """Under the launcher, loads the stand-in if torch could not: it was imported from here."""
    if "_torchnpu_sim_autoload" in sys.modules:
        importlib.import_module("torch_npu")


def _hidden_files() -> re.Pattern[str]:
    """Frames in these are never the line that a user would want to see."""
    folders = [
        os.path.dirname(each) + os.sep for each in (torch.__file__, __file__, importlib.__file__)
    ]
    contextlib = os.path.join(os.path.dirname(os.__file__), "contextlib.py")
    generated = "<eval_with_key>"  # by torch.fx
    starts = _starts_with(*folders, contextlib, generated, "<frozen importlib")
    return re.compile(f"{starts}|/(site|dist)-packages/triton/")


def _installed_files() -> re.Pattern[str]:
    """Packages, their commands and the standard library: the code that is not the user's."""
    folders = [sysconfig.get_path("scripts") + os.sep, os.path.dirname(os.__file__) + os.sep]
    # Outside `python -c`, this is generated code, such as a dataclass's `__init__`.
    generated = [] if sys.argv[:1] == ["-c"] else ["<string>"]
    return re.compile(f"/(site|dist)-packages/|{_starts_with(*folders, *generated, '<frozen ')}")


def _starts_with(*prefixes: str) -> str:
    return f"^({'|'.join(map(re.escape, prefixes))})"
