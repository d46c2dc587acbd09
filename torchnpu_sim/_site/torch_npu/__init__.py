"""torchnpu_sim's stand-in for torch_npu. It has no public name that the real one lacks."""

import importlib as _importlib
import os as _os
import sys as _sys
from typing import Any as _Any

import torch as _torch

from torchnpu_sim import _npu as npu
from torchnpu_sim._compat import namespace as _namespace
from torchnpu_sim._compat.private import is_defined as _is_defined
from torchnpu_sim._names import dtypes as _dtypes
from torchnpu_sim._names import real as _real
from torchnpu_sim._names.imports import watch as _watch

from . import _C, dynamo, optim, profiler, utils  # noqa: F401
from ._composites import (  # noqa: F401
    copy_memory_,
    dropout_with_byte_mask,
    npu_confusion_transpose,
    npu_dtype_cast,
    npu_linear,
)
from ._formats import Format, get_npu_format, npu_format_cast, npu_format_cast_  # noqa: F401

__version__ = "2.13.0"  # the release that is imitated; also in the metadata beside this package

# `__all__` has these, and the reference kernels that upstream exposes.
_EXPORTS = [
    "Format",
    "copy_memory_",
    "dropout_with_byte_mask",
    "get_npu_format",
    "npu",
    "npu_confusion_transpose",
    "npu_dtype_cast",
    "npu_format_cast",
    "npu_format_cast_",
    "npu_fusion_attention",
    "npu_geglu",
    "npu_grouped_matmul",
    "npu_linear",
    "npu_moe_token_permute",
    "npu_moe_token_unpermute",
    "npu_rms_norm",
    "npu_rotary_mul",
    "npu_swiglu",
]

globals().update(_dtypes.CODES)


def _namespace_of(name: str) -> str | None:
    return next((each for each in ("npu", "atb") if _is_defined(f"{each}::{name}")), None)


def __getattr__(name: str) -> _Any:
    """Each operator that the real package has as an attribute becomes one on first use."""
    if name == "__all__":
        return [*_EXPORTS, *_namespace.define_reference_operators().exposed_names()]
    if name.startswith("__") or not _real.has(__name__, name):
        raise AttributeError(name)
    if _namespace_of(name) is None:
        _namespace.define_reference_operators()
    if (namespace := _namespace_of(name)) is None:
        raise AttributeError(name)
    globals()[name] = getattr(getattr(_torch.ops, namespace), name)
    return globals()[name]


def __dir__() -> list[str]:
    _namespace.define_reference_operators()
    return sorted({*globals(), *filter(_namespace_of, _real.modules()[__name__])})


def _install() -> None:
    """What importing the real torch_npu does, beyond registering the device."""
    transfer = _os.environ.get("TORCH_TRANSFER_TO_NPU") or "0"
    if transfer not in ("0", "1"):
        raise ValueError(f"TORCH_TRANSFER_TO_NPU='{transfer}' is not valid: it accepts 0 or 1")
    for name, module in list(_sys.modules.items()):
        if name == "torch.npu" or name.startswith("torch.npu."):
            _sys.modules[f"torch_npu{name.removeprefix('torch')}"] = module
    vars(_torch.version)["cann"] = f"{npu.utils.get_cann_version()}+sim"
    vars(_torch.distributed).setdefault("is_hccl_available", _is_hccl_available)
    vars(_torch.compiler)["npugraph_mark_step_begin"] = _mark_step_begin
    _namespace.offer_reference_operators()
    _watch(_sys.modules[__name__], __name__)
    for name in ("function", "module"):
        _importlib.import_module(f"torch_npu.contrib.{name}")
    if transfer == "1":
        _importlib.import_module("torch_npu.contrib.transfer_to_npu")


def _mark_step_begin() -> None:
    """Tells the backend `npugraphs` that the results of earlier calls are no longer needed."""
    _importlib.import_module("torchnpu_sim._compile.npugraphs").steps.mark()


def _is_hccl_available() -> bool:
    return _torch.distributed.is_available() and "hccl" in _torch.distributed.Backend.backend_list


_install()
