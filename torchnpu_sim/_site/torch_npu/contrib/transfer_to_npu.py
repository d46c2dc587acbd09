"""Importing this sends code that was written for CUDA to the npu. It cannot be undone."""

from . import _transfer

__all__: list[str] = []

_transfer.apply()
