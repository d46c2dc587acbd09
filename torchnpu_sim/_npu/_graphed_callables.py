"""`make_graphed_callables`. torch_npu's is torch.cuda's with other names, so that one runs here."""

from types import FunctionType, ModuleType
from typing import Any

import torch
from torch.cuda.graphs import make_graphed_callables as for_cuda


class _Renamed:
    """A module with some of its attributes replaced."""

    def __init__(self, module: ModuleType, **replaced: Any) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


def make_graphed_callables(
    callables: Any,
    sample_args: tuple[Any, ...],
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: tuple[int, int] | None = None,
) -> Any:
    """Gives functions or modules whose forward and backward passes each replay a graph.

    The arguments and the limits are those of `torch.cuda.make_graphed_callables`.
    """
    if torch.is_autocast_enabled("npu") and torch.is_autocast_cache_enabled():
        raise RuntimeError(
            "make_graphed_callables does not support the autocast caching: "
            "give autocast `cache_enabled=False`"
        )
    npu = torch.get_device_module("npu")
    as_cuda = _Renamed(npu, CUDAGraph=npu.NPUGraph)
    names = {"torch": _Renamed(torch, cuda=as_cuda), "graph_pool_handle": npu.graph_pool_handle}
    for_npu = FunctionType(for_cuda.__code__, for_cuda.__globals__ | names)
    for_npu.__defaults__, for_npu.__kwdefaults__ = for_cuda.__defaults__, for_cuda.__kwdefaults__
    return for_npu(callables, sample_args, num_warmup_iters, allow_unused_input, pool)
