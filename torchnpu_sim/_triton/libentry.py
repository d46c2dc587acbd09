"""`triton.runtime.libentry`: triton-ascend's cache of compiled kernels. Here there are none."""

from collections.abc import Callable
from typing import Any


def libentry() -> Callable[[Any], Any]:
    return lambda kernel: kernel
