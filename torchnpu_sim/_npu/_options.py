"""torch_npu's options. All but JIT compilation are only stored: see docs/guide/torch_npu.md."""

from collections.abc import Sequence

from .. import _C
from ._state import init

_JIT_COMPILE = "jitCompile"
_ACCEPTED: dict[str, Sequence[str]] = {
    "ACL_AICORE_NUM": [str(count) for count in range(1, 33)],
    "ACL_OP_COMPILER_CACHE_MODE": ["disable", "enable", "force"],
    "ACL_OP_DEBUG_LEVEL": ["0", "1", "2", "3", "4"],
    "ACL_OP_SELECT_IMPL_MODE": ["high_performance", "high_precision"],
    "ACL_PRECISION_MODE": ["allow_fp32_to_fp16", "must_keep_origin_dtype"],
    _JIT_COMPILE: ["disable", "enable"],
}

_stored: dict[str, str] = {"ALLOW_CONV_HF32": "enable"}


def set_option(option: dict[str, object]) -> None:
    """Stores options by name. If one has a bad value, none is stored."""
    if not isinstance(option, dict):
        raise TypeError(f"npu option must be a dict, but got {type(option).__name__}")
    texts = {name: str(value) for name, value in option.items()}
    for name, text in texts.items():
        if name in _ACCEPTED and text not in _ACCEPTED[name]:
            raise ValueError(f"value of {name} should be in {_ACCEPTED[name]}, but got {text!r}")
    _stored.update(texts)
    if _JIT_COMPILE in texts:
        set_compile_mode(_is_on(_JIT_COMPILE))


def _turn(name: str, on: object) -> None:
    _stored[name] = "enable" if on else "disable"


def _is_on(name: str) -> bool:
    return _stored.get(name) == "enable"


def set_compile_mode(jit_compile: bool = False) -> None:
    """Turns JIT compilation on or off. The chip's dtype table applies only while it is off."""
    _C.set_jit_compile(bool(jit_compile))


def is_jit_compile_false() -> bool:
    """Whether JIT compilation is off, as it is by default from Ascend910B1 on."""
    init()
    return not _C.jit_compile()


def use_compatible_impl(is_enable: bool) -> None:
    """Makes some operators follow PyTorch more closely, as torch_npu's switch does."""
    _C.set_compatible_impl(bool(is_enable))


def are_compatible_impl_enabled() -> bool:
    """What `use_compatible_impl` was last given, or else TORCH_NPU_USE_COMPATIBLE_IMPL."""
    return _C.compatible_impl()


class _Config:
    """`allow_internal_format` can be set but not read, as in torch_npu."""

    allow_internal_format = property(fset=lambda _, on: _turn("ALLOW_INTERNAL_FORMAT", on))


class _Precision:
    """On a chip, `allow_hf32` lets a kind of kernel round float32. Here it is never rounded."""

    def __init__(self, option: str) -> None:
        self._option = option

    @property
    def allow_hf32(self) -> bool:
        return _is_on(self._option)

    @allow_hf32.setter
    def allow_hf32(self, on: bool) -> None:
        _turn(self._option, on)


config = _Config()
matmul = _Precision("ALLOW_MATMUL_HF32")
conv = _Precision("ALLOW_CONV_HF32")
