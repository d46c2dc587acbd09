"""Registers the "hccl" backend of torch.distributed, which csrc/hccl implements."""

from datetime import timedelta
from typing import NoReturn

import torch
import torch.distributed as dist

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


def _create(store: dist.Store, rank: int, size: int, timeout: timedelta) -> ProcessGroupHCCL:
    return ProcessGroupHCCL(dist.ProcessGroupGloo(store, rank, size, timeout))


def _refuse_other_layouts() -> None:
    """These never reach a backend, and the CPU fallback would complain of a CPU tensor."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise ValueError("hccl: tensors must be dense, not sparse or nested")

    for operator in _OPERATORS.split():
        for layout in ("Sparse", "SparseCsr", "NestedTensor"):
            _library.impl(operator, refuse, f"{layout}PrivateUse1")
