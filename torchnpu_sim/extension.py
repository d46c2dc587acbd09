"""Operators outside the tree: from a yaml file and C++ kernels to `torch.ops.npu.*`."""

from ._extension.jit import load
from ._extension.packaged import BuildExtension, NpuExtension

__all__ = ["BuildExtension", "NpuExtension", "load"]
