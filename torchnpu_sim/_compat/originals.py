"""The public names of torch that `torch.npu` calls, as they were at import.

Libraries such as vllm-ascend point these at their twins in `torch.npu`, which would then call
themselves if they looked the names up in torch.
"""

from torch import Event, Stream
from torch.accelerator import (
    current_device_index,
    current_stream,
    empty_cache,
    get_memory_info,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
    set_device_index,
    set_stream,
    synchronize,
)

__all__ = [
    "Event",
    "Stream",
    "current_device_index",
    "current_stream",
    "empty_cache",
    "get_memory_info",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "set_device_index",
    "set_stream",
    "synchronize",
]
