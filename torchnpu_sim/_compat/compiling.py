"""The patches that torch.compile needs for an npu."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _npu
from .._ops import sdpa
from .private import Operator, tree_leaves


def _npu_among(*values: Any) -> torch.device | None:
    devices = (leaf.device if isinstance(leaf, Tensor) else leaf for leaf in tree_leaves(values))
    return next((d for d in devices if isinstance(d, torch.device) and d.type == "npu"), None)


def compile_without_inductor(inductor: Callable[..., Any]) -> Callable[..., Any]:
    """Has npu graphs run as ATen calls."""

    @functools.wraps(inductor)
    def compile_graph(wrapper: Any, graph: torch.fx.GraphModule, inputs: Any, **kwargs: Any) -> Any:
        if _npu_among(inputs, [node.meta.get("example_value") for node in graph.graph.nodes]):
            return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
        return inductor(wrapper, graph, inputs, **kwargs)

    return compile_graph


def decompose_attention_as_a_chip(operator: Operator) -> Operator:
    operator.py_impl(torch.DispatchKey.CompositeImplicitAutograd)(sdpa.decompose)
    return operator


def save_npu_rng_state(operator: Any) -> Any:
    return _extend_to_npu(operator, _run_and_save_rng_state)


def restore_npu_rng_state(operator: Any) -> Any:
    return _extend_to_npu(operator, _run_with_rng_state)


def _extend_to_npu(operator: Any, kernel: Callable[..., Any]) -> Any:
    other_devices = operator.py_kernels[torch.DispatchKey.BackendSelect]

    def select(*args: Any, **kwargs: Any) -> Any:
        device = _npu_among(kwargs.get("device"), args)
        return kernel(device, *args, **kwargs) if device else other_devices(*args, **kwargs)

    operator.py_kernels[torch.DispatchKey.BackendSelect] = select
    operator._dispatch_cache.clear()
    return operator


def _run_and_save_rng_state(device: torch.device, op: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _npu.get_rng_state(device), op(*args, **kwargs)


def _run_with_rng_state(
    device: torch.device, state: Tensor, op: Any, /, *args: Any, **kwargs: Any
) -> Any:
    current = _npu.get_rng_state(device)
    _npu.set_rng_state(state, device)
    try:
        return op(*args, **kwargs)
    finally:
        _npu.set_rng_state(current, device)
