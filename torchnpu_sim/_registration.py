"""Introduces the device to torch's Python side. Nothing here starts it."""

import importlib
import os
import sys

import torch

from . import _C, _hccl, _npu
from ._compat import patches, private


def register() -> None:
    torch.utils.rename_privateuse1_backend("npu")
    private.register_device_module("npu", _npu)
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{_npu.__name__}."):  # for `from torch.npu.amp import ...`
            sys.modules[name.replace(_npu.__name__, "torch.npu")] = module
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    patches.apply()
    _hccl.register()
    _C.locate_calls_outside(_library_folders())


def finish_autoload() -> None:
    """Under the launcher, loads the stand-in if torch could not: it was imported from here."""
    if "_torchnpu_sim_autoload" in sys.modules:
        importlib.import_module("torch_npu")


def _library_folders() -> list[str]:
    """Frames in these are never the line that a user would want to see."""
    folders = [os.path.dirname(file) + os.sep for file in (torch.__file__, __file__)]
    contextlib = os.path.join(os.path.dirname(os.__file__), "contextlib.py")
    return [*folders, contextlib, "<eval_with_key>"]  # the last is code that torch.fx generates
