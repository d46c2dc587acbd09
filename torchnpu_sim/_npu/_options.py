"""torch_npu's options. Most are only stored: see docs/guide/torch_npu.md."""

import functools
import sys
from collections.abc import Sequence

from .. import _C
from ._state import init, report_divergence

_COMPATIBLE_IMPL = "TORCH_NPU_USE_COMPATIBLE_IMPL"
_INTERNAL_FORMAT = "ALLOW_INTERNAL_FORMAT"
_JIT_COMPILE = "jitCompile"

# Every option that torch_npu registers, with the values that it accepts if it checks them.
_REGISTERED: dict[str, Sequence[str] | None] = {
    "ACL_AICORE_NUM": [str(count) for count in range(1, 33)],
    "ACL_DEBUG_DIR": None,
    "ACL_OP_COMPILER_CACHE_DIR": None,
    "ACL_OP_COMPILER_CACHE_MODE": ["disable", "enable", "force"],
    "ACL_OP_DEBUG_LEVEL": ["0", "1", "2", "3", "4"],
    "ACL_OP_DEBUG_OPTION": None,
    "ACL_OP_SELECT_IMPL_MODE": ["high_performance", "high_precision"],
    "ACL_OPTYPELIST_FOR_IMPLMODE": None,
    "ACL_PRECISION_MODE": ["allow_fp32_to_fp16", "must_keep_origin_dtype"],
    "ALLOW_CONV_HF32": None,
    _INTERNAL_FORMAT: None,
    "ALLOW_MATMUL_HF32": None,
    "CUBE_MATH_TYPE": None,
    "FORCE_ACLNN_OP_LIST": None,
    "MM_BMM_ND_ENABLE": None,
    "NPU_FUZZY_COMPILE_BLACKLIST": None,
    "OP_HOOK_ENABLE": None,
    "STRONG_CONSISTENCY": None,
    _COMPATIBLE_IMPL: None,
    "autotune": None,
    "autotunegraphdumppath": None,
    "bmmv2_enable": None,
    _JIT_COMPILE: ["disable", "enable"],
    "jitCompileInit": None,
    "mdldumpconfigpath": None,
    "mdldumpswitch": None,
}

_stored: dict[str, str] = {}


def set_option(option: dict[str, object]) -> None:
    """Stores options by name. If one has a bad value, none is stored."""
    if not isinstance(option, dict):
        raise TypeError(f"npu option must be a dict, but got {type(option).__name__}")
    texts = {name: str(value) for name, value in option.items()}
    for name, text in texts.items():
        if (accepted := _REGISTERED.get(name)) and text not in accepted:
            raise ValueError(f"value of {name} should be in {accepted}, but got {text!r}")
    for name, text in texts.items():
        _store(name, text)


def _store(name: str, text: str) -> None:
    needs_older_kernels = name in (_INTERNAL_FORMAT, _JIT_COMPILE) and text == "enable"
    if needs_older_kernels and _C.settings().chip.family.aclnn_only:
        _warn_once(f"{_C.settings().chip.name} does not support {name}, so it stays off.")
        text = "disable"
    _stored[name] = text
    if name == _JIT_COMPILE:
        _C.set_jit_compile(text == "enable")
    elif name == _INTERNAL_FORMAT:
        _C.allow_private_formats(text != "disable")
    elif name == _COMPATIBLE_IMPL:
        _C.set_compatible_impl(text == "1")
    elif name not in _REGISTERED:
        report_divergence(
            "torch.npu.set_option", f"torch_npu has no option {name!r}, and raises RuntimeError"
        )


@functools.cache
def _warn_once(message: str) -> None:
    """As torch_npu's, this is no Python warning, which a filter could raise."""
    if _C.settings().warn:
        print(f"torchnpu_sim warning: {message}", file=sys.stderr)


def get_option(name: str) -> bytes | None:
    """What an option was set to. It is empty until then, and None for an unknown name."""
    return _stored.get(name, "").encode() if name in _REGISTERED else None


def _turn(name: str, on: object) -> None:
    _store(name, "enable" if on else "disable")


def set_compile_mode(jit_compile: bool = False) -> None:
    """Turns JIT compilation on, if the chip has it, or off. Its dtype table applies while off."""
    _turn(_JIT_COMPILE, jit_compile)


def is_jit_compile_false() -> bool:
    """Whether JIT compilation is off, as it is by default from Ascend910B1 on."""
    init()
    return not _C.jit_compile()


def use_compatible_impl(is_enable: bool) -> None:
    """Makes some operators follow PyTorch more closely, as torch_npu's switch does."""
    _store(_COMPATIBLE_IMPL, "1" if is_enable else "0")


def are_compatible_impl_enabled() -> bool:
    """What `use_compatible_impl` was last given, or else TORCH_NPU_USE_COMPATIBLE_IMPL."""
    return _C.compatible_impl()


class _Config:
    """`allow_internal_format` can be set but not read, as in torch_npu."""

    allow_internal_format = property(fset=lambda _, on: _turn(_INTERNAL_FORMAT, on))


class _Precision:
    """On a chip, `allow_hf32` lets a kind of kernel round float32. Here it is never rounded."""

    def __init__(self, kind: str, default: str) -> None:
        self._kind = kind
        self._option = f"ALLOW_{kind.upper()}_HF32"
        self._default = default

    @property
    def allow_hf32(self) -> bool:
        return _stored.get(self._option, self._default) == "enable"

    @allow_hf32.setter
    def allow_hf32(self, on: object) -> None:
        if not isinstance(on, bool):
            report_divergence(
                f"torch.npu.{self._kind}.allow_hf32",
                f"torch_npu takes only a bool, and raises TypeError for {type(on).__name__}",
            )
        _turn(self._option, on)


config = _Config()
matmul = _Precision("matmul", default="disable")
conv = _Precision("conv", default="enable")
