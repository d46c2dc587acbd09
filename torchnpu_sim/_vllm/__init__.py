"""A plug-in of vLLM that stands in for vllm-ascend's C extension, which needs CANN to build.

With it, vllm-ascend takes the branches that it takes on a chip. It patches neither package.
"""

import contextlib
import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

import torch

from .._compat.private import hidden_from_dynamo
from .._names import lookups

_EXTENSION = "vllm_ascend.vllm_ascend_C"
_NOT_SIMULATED = "torchnpu_sim does not simulate this operator of vllm-ascend's C extension"


def register() -> None:
    """vLLM calls this in each of its processes, before it makes a worker. It starts no device."""
    if _EXTENSION in sys.modules or importlib.util.find_spec("vllm_ascend") is None:
        return
    importlib.import_module(f"{__name__}.operators")
    _report_missing_operators(torch.ops._C_ascend)
    # The real module's only functions serve sleep mode, which vllm-ascend turns off without them.
    sys.modules[_EXTENSION] = ModuleType(_EXTENSION, "torchnpu_sim's stand-in.")
    # vllm-ascend is written for torch 2.10. Under this torch, `aot_compile` fails in its compiler.
    os.environ.setdefault("VLLM_USE_AOT_COMPILE", "0")


def _report_missing_operators(namespace: ModuleType) -> None:
    base: Any = type(namespace)

    @hidden_from_dynamo
    def find_operator(namespace: ModuleType, name: str) -> Any:
        with contextlib.suppress(AttributeError):
            return base.__getattr__(namespace, name)
        if name.startswith("__"):
            raise AttributeError(name)
        full_name = f"{namespace.__name__}.{name}"
        lookups.record(full_name, sys._getframe(1), _NOT_SIMULATED)
        raise AttributeError(f"{full_name}: {_NOT_SIMULATED}", name=name, obj=namespace)

    # An operator takes its `__module__` from here, and torch.fx writes that into its code.
    members = {"__getattr__": find_operator, "__module__": base.__module__}
    namespace.__class__ = type(base.__name__, (base,), members)
