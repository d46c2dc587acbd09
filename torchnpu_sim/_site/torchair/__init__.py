"""torchnpu_sim's stand-in for torchair. It captures graphs, and has nothing of GE."""

import sys as _sys

from torchnpu_sim._names.imports import watch as _watch

from .configs.compiler_config import CompilerConfig
from .npu_fx_compiler import _NpuFxCompiler, get_compiler, get_npu_backend

__all__ = ["CompilerConfig", "get_compiler", "get_npu_backend", "register_replacement"]

register_replacement = _NpuFxCompiler.patterns.register_replacement

_watch(_sys.modules[__name__], __name__)
