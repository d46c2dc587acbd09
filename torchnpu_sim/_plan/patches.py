"""The table of all that a plan replaces, beyond that of torchnpu_sim/_compat/patches.py."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import Any

from .. import _C
from .._compat.importing import when_imported
from .._compat.patches import Patch, apply
from . import ranks, roles


def _write_in_the_view(serialize_file: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(serialize_file)
    def serialize(tensor_dict: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        with open(filename, "wb") as file:
            location = os.readlink(f"/proc/self/fd/{file.fileno()}")
        return serialize_file(tensor_dict, location, *args, **kwargs)

    return serialize


_DISTRIBUTED = ("torch.distributed", "torch.distributed.distributed_c10d")

ALWAYS = (
    Patch(
        "torch.distributed.launcher.api:launch_agent",
        ranks.launch_rank_zero,
        "torchrun starts every rank",
    ),
    Patch(
        "torch.nn:Module._apply",
        roles.mark_before_moving,
        "the parameters of a module that leaves the device count as activations",
    ),
    *(
        Patch(
            f"{module}:serialize_file",
            _write_in_the_view,
            "a save fails, since safetensors renames its file without the C library",
        )
        for module in ("safetensors", "safetensors.numpy")
    ),
)

FOR_THE_MIRROR = (
    Patch(
        "torch.distributed.distributed_c10d:rendezvous",
        ranks.meet_nobody,
        "the store waits for the other ranks",
    ),
    *(
        Patch(
            f"{module}:ProcessGroupGloo",
            lambda _: _C.MirroredGloo,
            "a group waits for the other ranks",
        )
        for module in _DISTRIBUTED
    ),
    *(
        Patch(
            f"{module}:{name}_object_list",
            ranks.refuse_objects_of_others,
            "objects from another rank are unpickled from uninitialised memory",
        )
        for module in _DISTRIBUTED
        for name in ("broadcast", "scatter")
    ),
    *(
        Patch(
            f"{module}:{name}_object",
            ranks.repeat_large_objects,
            "a large object is unpickled from hollow memory",
        )
        for module in _DISTRIBUTED
        for name in ("all_gather", "gather")
    ),
    Patch(
        "torch.distributed.checkpoint.default_planner:_validate_global_plan",
        ranks.accept_any_shards,
        "a sharded save fails, since every rank offers the first shard",
    ),
)


def apply_on_import(patches: Iterable[Patch]) -> None:
    """Applies each patch as soon as its module is there, and imports none."""
    for patch in patches:
        when_imported(patch.target.partition(":")[0], functools.partial(_apply_one, patch))


def _apply_one(patch: Patch, module: object) -> None:
    apply([patch])
