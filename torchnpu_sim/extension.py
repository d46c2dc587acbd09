"""Operators outside the tree: from a yaml file and C++ kernels to `torch.ops.npu.*`."""

import logging as _logging

# A CUDA build of torch warns on this import if there is no GPU, which our extensions never use.
_logger = _logging.getLogger("torch.utils.cpp_extension")
_logger.disabled = True
try:
    from ._extension.jit import load
    from ._extension.packaged import BuildExtension, NpuExtension
finally:
    _logger.disabled = False

__all__ = ["BuildExtension", "NpuExtension", "load"]
