"""What torch.compile and torch.export lack for an npu."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._prims import rng_prims
from torch.utils._pytree import tree_leaves

from .. import _npu

_library = torch.library.Library("aten", "IMPL")


def register() -> None:
    _run_graphs_without_inductor()
    _extend_to_npu(rng_prims.run_and_save_rng_state, _run_and_save_rng_state)
    _extend_to_npu(rng_prims.run_with_rng_state, _run_with_rng_state)
    for name, kernel in (
        ("_thnn_fused_gru_cell", _gru_cell_meta),
        ("_thnn_fused_gru_cell_backward", _gru_cell_backward_meta),
    ):
        if not torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{name}", "Meta"):
            _library.impl(name, kernel, "Meta")


def _npu_among(*values: Any) -> torch.device | None:
    devices = (leaf.device if isinstance(leaf, Tensor) else leaf for leaf in tree_leaves(values))
    return next((d for d in devices if isinstance(d, torch.device) and d.type == "npu"), None)


def _run_graphs_without_inductor() -> None:
    """Inductor's CPU code would dereference device addresses, so npu graphs run as ATen calls."""
    inductor = torch._TorchCompileInductorWrapper.__call__

    @functools.wraps(inductor)
    def compile_graph(wrapper: Any, graph: torch.fx.GraphModule, inputs: Any, **kwargs: Any) -> Any:
        if _npu_among(inputs, [node.meta.get("example_value") for node in graph.graph.nodes]):
            return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
        return inductor(wrapper, graph, inputs, **kwargs)

    torch._TorchCompileInductorWrapper.__call__ = compile_graph  # type: ignore[method-assign, assignment]


def _extend_to_npu(operator: Any, kernel: Callable[..., Any]) -> None:
    """For the operators that replay a random one in backward. They know a fixed list of devices."""
    other_devices = operator.py_kernels[torch.DispatchKey.BackendSelect]

    def select(*args: Any, **kwargs: Any) -> Any:
        device = _npu_among(kwargs.get("device"), args)
        return kernel(device, *args, **kwargs) if device else other_devices(*args, **kwargs)

    operator.py_kernels[torch.DispatchKey.BackendSelect] = select
    operator._dispatch_cache.clear()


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


def _gru_cell_meta(
    input_gates: Tensor, hidden_gates: Tensor, state: Tensor, *biases: Tensor | None
) -> tuple[Tensor, Tensor]:
    batch, hidden = state.shape
    return state.new_empty(batch, hidden), state.new_empty(batch, 5 * hidden)


def _gru_cell_backward_meta(
    grad: Tensor, workspace: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    batch, hidden = grad.shape
    gates = [grad.new_empty(batch, 3 * hidden) for _ in range(2)]
    biases = [grad.new_empty(3 * hidden) if has_bias else None for _ in range(2)]
    return *gates, grad.new_empty(batch, hidden), *biases
