"""Statistics and control of the caching allocator. docs/guide/memory.md has its rules."""

import os
import pickle
from typing import Any

from .. import _C, _unsimulated
from .._compat import originals, private
from ._state import Device, checked_index, is_initialized

__all__ = [
    "NPUPluggableAllocator",
    "empty_cache",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]

_SUMMARY_ROWS = {
    "Allocated memory": "allocated_bytes",
    "Active memory": "active_bytes",
    "Requested memory": "requested_bytes",
    "NPU reserved memory": "reserved_bytes",
    "Non-releasable memory": "inactive_split_bytes",
    "Allocations": "allocation",
    "Active allocs": "active",
    "NPU reserved segments": "segment",
    "Non-releasable allocs": "inactive_split",
}


class NPUPluggableAllocator:
    """vllm-ascend names this in an annotation. Making one raises."""

    def __init__(self, path_to_so_file: str, alloc_fn_name: str, free_fn_name: str) -> None:
        raise _unsimulated.limit(
            "torch.npu.NPUPluggableAllocator", "an allocator from a library cannot be used"
        )


def memory_stats_as_nested_dict(device: Device = None) -> dict[str, Any]:
    """`memory_stats`, with a level for each part of a key."""
    if not is_initialized():
        return {}
    index = checked_index(device)
    return {**private.allocator_statistics(index), **_C.driver_counters(index)}


def memory_stats(device: Device = None) -> dict[str, int]:
    """torch_npu's 123 statistics, or none before the devices have started."""

    def flatten(prefix: str, tree: dict[str, Any]) -> dict[str, int]:
        flat: dict[str, int] = {}
        for key, value in sorted(tree.items()):
            is_leaf = not isinstance(value, dict)
            flat |= {prefix + key: value} if is_leaf else flatten(f"{prefix}{key}.", value)
        return flat

    return flatten("", memory_stats_as_nested_dict(device))


def _total(quantity: str, measure: str, device: Device) -> int:
    stats = memory_stats_as_nested_dict(device)
    return int(stats[quantity]["all"][measure]) if stats else 0


def memory_allocated(device: Device = None) -> int:
    """Bytes that live tensors take, padded and rounded."""
    return _total("allocated_bytes", "current", device)


def max_memory_allocated(device: Device = None) -> int:
    """The peak of `memory_allocated`."""
    return _total("allocated_bytes", "peak", device)


def memory_reserved(device: Device = None) -> int:
    """Bytes that the allocator holds, in use or cached."""
    return _total("reserved_bytes", "current", device)


def max_memory_reserved(device: Device = None) -> int:
    """The peak of `memory_reserved`."""
    return _total("reserved_bytes", "peak", device)


def reset_peak_memory_stats(device: Device = None) -> None:
    """Sets each peak to its current value."""
    originals.reset_peak_memory_stats(checked_index(device))


def reset_accumulated_memory_stats(device: Device = None) -> None:
    """Sets the totals ("allocated", "freed" and the counters) to zero."""
    originals.reset_accumulated_memory_stats(checked_index(device))


# Older names.
memory_cached = memory_reserved
max_memory_cached = max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free and the total bytes of a device. Cached memory is not free."""
    return originals.get_memory_info(checked_index(device))


def empty_cache() -> None:
    """Releases every segment, and every page of an expandable one, that holds no live tensor."""
    originals.empty_cache()


def ipc_collect() -> None:
    """Has nothing to collect: a tensor's memory is never shared with another process."""


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Makes reserving more than this fraction of a device an out-of-memory error."""
    if not isinstance(fraction, float):
        raise TypeError(f"The fraction must be a float, but got {type(fraction).__name__}")
    if not 0 <= fraction <= 1:
        raise ValueError(f"The fraction must be between 0 and 1, but got {fraction}")
    _C.set_memory_fraction(checked_index(device), fraction)


def _set_allocator_settings(settings: str) -> None:
    """Changes some options of `PYTORCH_NPU_ALLOC_CONF` for later allocations, on all devices."""
    if not isinstance(settings, str):
        raise TypeError(f"The settings must be a str, but got {type(settings).__name__}")
    _C.configure_allocators(settings, True)


def _format_bytes(count: int) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >= 1 << shift:
            return f"{count / (1 << shift):.2f} {unit}"
    return f"{count} B"


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table, with a row for each pool unless `abbreviated`."""
    index = checked_index(device)
    stats = memory_stats_as_nested_dict(index)

    def line(label: str, cells: list[str]) -> str:
        return f"{label:<24}" + "".join(f"{cell:>13}" for cell in cells)

    lines = [
        f"PyTorch NPU memory summary, device ID {index}",
        f"NPU OOMs: {stats['num_ooms']}, allocation retries: {stats['num_alloc_retries']}",
        line("Metric", ["Cur Usage", "Peak Usage", "Tot Alloc", "Tot Freed"]),
    ]
    for title, quantity in _SUMMARY_ROWS.items():
        show = _format_bytes if quantity.endswith("_bytes") else str
        pools = {"all": title}
        if not abbreviated:
            pools |= {"large_pool": "  from large pool", "small_pool": "  from small pool"}
        for pool, label in pools.items():
            stat = stats[quantity][pool]
            measures = ("current", "peak", "allocated", "freed")
            lines.append(line(label, [show(stat[measure]) for measure in measures]))
    return "\n".join(lines) + "\n"


def memory_snapshot() -> list[dict[str, Any]]:
    """Every segment of every device, with its blocks."""
    return [segment for index in _started_devices() for segment in _C.memory_segments(index)]


def _started_devices() -> range:
    return range(_C.settings().device_count if is_initialized() else 0)


def _record_memory_history(
    enabled: str | bool | None = "all",
    context: str | None = "all",
    stacks: str = "all",
    max_entries: int = 1 << 20,
    device: Device = None,
) -> None:
    """Keeps Python stacks ("state") and a trace as well ("all") for `_snapshot`, on all devices."""
    if enabled not in (None, False, True, "state", "all"):
        raise ValueError(f"`enabled` must be None, 'state' or 'all', but got {enabled!r}")
    traces = enabled in (True, "all")
    _C.record_memory_history(max_entries if traces else 0, bool(enabled and context))


def _snapshot(device: Device = None) -> dict[str, Any]:
    """The state and history of all devices, in the format of `torch.cuda._memory_viz`."""
    return {
        "segments": memory_snapshot(),
        "device_traces": [_C.memory_history(index) for index in _started_devices()],
    }


def _dump_snapshot(filename: str | os.PathLike[str] = "dump_snapshot.pickle") -> None:
    """Pickles `_snapshot`."""
    data = pickle.dumps(_snapshot())
    with open(filename, "wb") as file:
        file.write(data)
