"""Chooses the chip within a process."""

import contextlib
import gc
import os
import sys
import threading
from collections.abc import Iterator, Mapping

import torch

from . import _C
from ._npu import memory as _memory
from ._rules import without_chip_rules

_one_thread = threading.RLock()


@contextlib.contextmanager
def use_chip(name: str, memory: int | str | None = None) -> Iterator[None]:
    """Makes every device the chip `name` within a `with` block, also in processes that it starts.

    `memory` is each device's capacity, in bytes or such as "64MiB". By default it is the chip's,
    unless TORCHNPU_SIM_MEMORY or an outer block has chosen one.

    Live tensors stay valid, and the cache is emptied. Does not start the devices.

    Raises RuntimeError if tensors are alive and `memory` is a new capacity, or if they do not fit
    the chip; and while another thread is within such a block.
    """
    chip = _C.parse_chip("name", str(name))
    if memory is None and os.environ.get("TORCHNPU_SIM_MEMORY"):
        memory = _C.settings().memory_bytes
    capacity = chip.memory_bytes if memory is None else _C.parse_memory("memory", str(memory))
    if not _one_thread.acquire(blocking=False):
        raise RuntimeError("use_chip switches the whole process, and another thread is using it.")
    with contextlib.ExitStack() as undo:
        undo.callback(_one_thread.release)
        before = _C.settings()
        if capacity != before.memory_bytes:
            _check_room(capacity, must_be_empty=memory is not None)
        undo.callback(_switch, before.chip, before.memory_bytes)
        size = None if memory is None else str(capacity)
        variables = {"TORCHNPU_SIM_CHIP": chip.name, "TORCHNPU_SIM_MEMORY": size}
        undo.callback(_set_variables, {each: os.environ.get(each) for each in variables})
        _set_variables(variables)
        _switch(chip, capacity)
        yield


def _check_room(capacity: int, must_be_empty: bool) -> None:
    def in_the_way() -> list[int]:
        _memory.empty_cache()
        limit = 0 if must_be_empty else capacity
        devices = range(_C.settings().device_count)
        return [device for device in devices if _memory.memory_reserved(device) > limit]

    if not _C.started() or not in_the_way():
        return
    gc.collect()  # a failed test's frames, say
    if devices := in_the_way():
        held = _memory.memory_allocated(devices[0])
        raise RuntimeError(
            f"use_chip cannot change the capacity to {capacity} bytes under live tensors: "
            f"{held} bytes are allocated on npu:{devices[0]}. Free them first."
        )


def _switch(chip: _C.Chip, capacity: int) -> None:
    """Before the start there is nothing to do: it reads the variables."""
    if not _C.started():
        return
    now = _C.settings()
    if (chip.name, capacity) != (now.chip.name, now.memory_bytes):
        _memory.empty_cache()
        _C.switch_chip(chip.name, capacity)
        if "torch._dynamo" in sys.modules:  # a graph holds its chip's strides and properties
            torch.compiler.reset()


@without_chip_rules  # or the change would warn that it comes too late
def _set_variables(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
