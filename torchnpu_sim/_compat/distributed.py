"""The patches that torch.distributed needs beside the "hccl" backend."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch.distributed as dist

from .. import _C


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


def report_newer_arguments(gather: Callable[..., Any]) -> Callable[..., Any]:
    """torch_npu replaces `gather` and `gather_object` with functions that know only `dst`."""
    signature = inspect.signature(gather)

    @functools.wraps(gather)
    def gather_and_report(*args: Any, **kwargs: Any) -> Any:
        result = gather(*args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        # A report would start the devices in a process that has no use for them.
        if _C.started() and ("group_dst" in given or given.get("dst", 0) is None):
            fault = "has no group_dst" if "group_dst" in given else "takes no None for dst"
            _C.report_divergence(
                f"torch.distributed.{gather.__name__}",
                f"torch_npu's version {fault}, and raises. Give the global rank as dst",
            )
        return result

    return gather_and_report
