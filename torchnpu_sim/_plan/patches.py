"""The table of all that a plan replaces, beyond that of torchnpu_sim/_compat/patches.py."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from typing import Any

from .. import _C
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
    Patch(
        "torch.distributed.checkpoint.default_planner:_validate_global_plan",
        ranks.accept_any_shards,
        "a sharded save fails, since every rank offers the first shard",
    ),
)


def apply_on_import(patches: Iterable[Patch]) -> None:
    """Applies each patch as soon as its module is there, and imports none."""
    finder = _Finder()
    for patch in patches:
        module = patch.target.partition(":")[0]
        if module in sys.modules:
            apply([patch])
        else:
            finder.waiting.setdefault(module, []).append(patch)
    sys.meta_path.insert(0, finder)


class _Finder:
    def __init__(self) -> None:
        self.waiting: dict[str, list[Patch]] = {}

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                if module.__name__ == name:  # a loader may serve several
                    apply(self.waiting.pop(name, []))

            vars(spec.loader)["exec_module"] = execute_and_patch
        return spec
