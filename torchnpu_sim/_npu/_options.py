"""torch_npu's options."""

from .. import _C
from ._state import init


def set_compile_mode(jit_compile: bool = False) -> None:
    """Turns JIT compilation on or off. The chip's dtype table applies only while it is off."""
    _C.set_jit_compile(bool(jit_compile))


def is_jit_compile_false() -> bool:
    """Whether JIT compilation is off, as it is by default from Ascend910B1 on."""
    init()
    return not _C.jit_compile()
