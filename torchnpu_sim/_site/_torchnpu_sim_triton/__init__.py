"""The `triton.backends` entry point of this folder, for a program that imports Triton before torch.

Triton loads it early in its own import, and wants a compiler and a driver of it. Those here are
never active: torchnpu_sim puts the npu's in their place.
"""

import contextlib
import importlib
import sys


class _Trigger:
    """Imports torch, which loads the stand-in, once Triton has its language and its runtime."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == "triton.testing" and "torch" not in sys.modules:
            with contextlib.suppress(ImportError):
                importlib.import_module("torch")


if "torch" not in sys.modules:
    sys.meta_path.insert(0, _Trigger())
