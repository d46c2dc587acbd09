"""Layers that torch_npu offers in place of torch's and timm's."""

from .drop_path import NpuDropPath
from .npu_modules import DropoutWithByteMask

__all__ = ["DropoutWithByteMask", "NpuDropPath"]
