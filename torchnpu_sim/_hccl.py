"""Registers the "hccl" backend of torch.distributed, which csrc/hccl implements."""

import functools
from datetime import timedelta
from typing import Any, NoReturn

import torch
import torch.distributed as dist
from torch.distributed import device_mesh
from torch.distributed import distributed_c10d as c10d

from ._C import ProcessGroupHCCL

__all__ = ["ProcessGroupHCCL", "register"]

_OPERATORS = (
    "_allgather_base_ _reduce_scatter_base_ allgather_ allgather_coalesced_ "
    "allgather_into_tensor_coalesced_ allreduce_ allreduce_coalesced_ alltoall_ alltoall_base_ "
    "broadcast_ gather_ recv_ recv_any_source_ reduce_ reduce_scatter_ "
    "reduce_scatter_tensor_coalesced_ scatter_ send"
)
_library = torch.library.Library("c10d", "IMPL")


def register() -> None:
    dist.Backend.register_backend("hccl", _create, devices=["npu"])
    _refuse_other_layouts()
    _patch_default_backend()
    _patch_mesh_splitting()


def _create(store: dist.Store, rank: int, size: int, timeout: timedelta) -> ProcessGroupHCCL:
    return ProcessGroupHCCL(dist.ProcessGroupGloo(store, rank, size, timeout))


def _refuse_other_layouts() -> None:
    """These never reach a backend, and the CPU fallback would complain of a CPU tensor."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise ValueError("hccl: tensors must be dense, not sparse or nested")

    for operator in _OPERATORS.split():
        for layout in ("Sparse", "SparseCsr", "NestedTensor"):
            _library.impl(operator, refuse, f"{layout}PrivateUse1")


def _patch_default_backend() -> None:
    """Gives each group a default backend that it really has.

    Once any plug-in is registered, torch leaves "cpu:gloo,..." without one, and it assumes gloo
    where no backend is named. Such a group warns when it is destroyed.
    """
    new_group = c10d._new_process_group_helper
    types = dist.ProcessGroup.BackendType

    @functools.wraps(new_group)
    def new_group_with_default(*args: Any, **kwargs: Any) -> Any:
        group, store = new_group(*args, **kwargs)
        if type(group) is dist.ProcessGroup:
            config = c10d._world.pg_backend_config[group]
            if config == "npu:hccl":
                group._set_default_backend(types.CUSTOM)
            elif ":gloo" in config and group.name() == "undefined":
                group._set_default_backend(types.GLOO)
        return group, store

    c10d._new_process_group_helper = new_group_with_default


def _patch_mesh_splitting() -> None:
    """Has a device mesh make new groups, where `device_id=` would have it split the default one.

    The mesh does not ask whether a backend can split, and in "cpu:gloo,npu:hccl" torch would split
    both backends with the options of one.
    """
    split = device_mesh.split_group

    @functools.wraps(split)
    def split_or_create(
        parent_pg: dist.ProcessGroup, split_ranks: list[list[int]], **options: Any
    ) -> Any:
        if "npu:hccl" not in c10d._world.pg_backend_config[parent_pg]:
            return split(parent_pg, split_ranks, **options)
        own_group, _ = dist.new_subgroups_by_enumeration(split_ranks, **options)
        return own_group

    device_mesh.split_group = split_or_create  # type: ignore[assignment]
