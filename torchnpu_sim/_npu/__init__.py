"""`torch.npu`, with torch_npu's names and signatures. A name that is not simulated is absent."""

from typing import Any as _Any

import torch

from .. import _C
from .._compat.private import constant_in_graphs as _constant_in_graphs
from . import amp, graphs, memory, npugraph_ex, random, streams, utils  # noqa: F401
from ._devices import (
    can_device_access_peer,
    current_device,
    device,
    device_of,
    get_device_capability,
    get_device_name,
    get_device_properties,
    get_soc_version,
    is_available,
    is_bf16_supported,
    set_device,
    synchronize,
)
from ._external_event import ExternalEvent
from ._graph_updates import NpuGraphOpHandler, register_npu_graph_handler
from ._options import (
    are_compatible_impl_enabled,
    config,
    conv,
    is_jit_compile_false,
    matmul,
    set_compile_mode,
    set_option,
    use_compatible_impl,
)
from ._state import _get_device_index, _lazy_call, device_count, init, is_initialized  # noqa: F401
from ._tensor_types import (
    BFloat16Tensor,
    BoolTensor,
    ByteTensor,
    CharTensor,
    DoubleTensor,
    FloatTensor,
    HalfTensor,
    IntTensor,
    LongTensor,
    ShortTensor,
)
from .graphs import *  # noqa: F403
from .memory import *  # noqa: F403
from .mstx import mstx
from .random import *  # noqa: F403
from .streams import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    default_stream,
    set_stream,
    stream,
)
from .utils import clear_npu_overflow_flag

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "Event",
    "ExternalEvent",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "NpuGraphOpHandler",
    "ShortTensor",
    "Stream",
    "StreamContext",
    "amp",
    "are_compatible_impl_enabled",
    "can_device_access_peer",
    "clear_npu_overflow_flag",
    "config",
    "conv",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "get_amp_supported_dtype",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_soc_version",
    "graphs",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_jit_compile_false",
    "matmul",
    "mstx",
    "register_npu_graph_handler",
    "set_compile_mode",
    "set_device",
    "set_option",
    "set_stream",
    "stream",
    "streams",
    "synchronize",
    "use_compatible_impl",
    "utils",
]
__all__ += graphs.__all__
__all__ += memory.__all__
__all__ += random.__all__

# What torch looks for in a device module.
_lazy_init = init
_is_in_bad_fork = _C.in_bad_fork


@_constant_in_graphs
def get_amp_supported_dtype() -> list[torch.dtype]:
    """The dtypes that autocast may use on this chip."""
    with_bfloat16 = _C.settings().chip.family.bfloat16
    return [torch.float16, *([torch.bfloat16] if with_bfloat16 else []), torch.float32]


def __getattr__(name: str) -> _Any:
    if name == "_initialized":  # torch.utils.checkpoint saves the random state only if this is true
        return is_initialized()
    if name == "default_generators":
        return random._all_generators()
    raise AttributeError(name)
