"""The patches that torch.distributed needs beside the "hccl" backend."""

import functools
from collections.abc import Callable
from typing import Any

import torch.distributed as dist


def _backends_of(group: dist.ProcessGroup) -> str:
    return dist.distributed_c10d._world.pg_backend_config[group]


def set_default_backend(new_group: Callable[..., Any]) -> Callable[..., Any]:
    """Gives each group a default backend that it really has."""
    types = dist.ProcessGroup.BackendType

    @functools.wraps(new_group)
    def new_group_with_default(*args: Any, **kwargs: Any) -> Any:
        group, store = new_group(*args, **kwargs)
        if type(group) is dist.ProcessGroup:
            backends = _backends_of(group)
            if backends == "npu:hccl":
                group._set_default_backend(types.CUSTOM)
            elif ":gloo" in backends and group.name() == "undefined":
                group._set_default_backend(types.GLOO)
        return group, store

    return new_group_with_default


def create_instead_of_splitting(split: Callable[..., Any]) -> Callable[..., Any]:
    """Makes new groups even for "cpu:gloo,npu:hccl", which torch would split with one's options."""

    @functools.wraps(split)
    def split_or_create(
        parent_pg: dist.ProcessGroup, split_ranks: list[list[int]], **options: Any
    ) -> Any:
        if "npu:hccl" not in _backends_of(parent_pg):
            return split(parent_pg, split_ranks, **options)
        own_group, _ = dist.new_subgroups_by_enumeration(split_ranks, **options)
        return own_group

    return split_or_create
