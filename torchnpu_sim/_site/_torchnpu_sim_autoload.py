"""The `torch.backends` entry point of this folder, which the launcher puts on PYTHONPATH.

torch calls it while torch_npu or torchnpu_sim may be half imported, so it lives in neither.
"""

import importlib
import sys


def autoload() -> None:
    """Never raises: a child with another Python or torch must still be able to import torch."""
    if "torchnpu_sim" in sys.modules:  # it is importing torch, and will call finish_autoload
        return
    try:
        importlib.import_module("torch_npu")
    except Exception as error:
        message = f"torchnpu_sim warning: {sys.executable} cannot load torch_npu: {error}"
        print(message, file=sys.stderr)
