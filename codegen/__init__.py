"""Turns op_plugin_functions.yaml into kernel declarations and dispatcher registrations.

This package runs before the extension is built, so it imports torchgen but never torch.
"""

from .errors import CodegenError
from .generator import DEFAULT_YAML, generate
from .loader import load

__all__ = ["DEFAULT_YAML", "CodegenError", "generate", "load"]
