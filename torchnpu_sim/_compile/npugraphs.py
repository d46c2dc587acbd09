"""The backend `npugraphs`, which is torch's `cudagraphs` for an npu.

A chip keeps all results in one pool, and reuses it at each step. Here a result is a copy, and is
made unreadable at the next step, so that a stale one is an error on every run.
"""

import functools
import logging
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

from .. import _C
from .._compat import lowering
from .._compat.private import tree_leaves
from . import inputs
from .configs import GraphConfig
from .replay import ReplayedGraph

_OVERWRITTEN = (
    "Error: accessing tensor output of NPUGraphs that has been overwritten by a subsequent run. "
    "Clone the tensor outside of torch.compile(), or call "
    "torch.compiler.npugraph_mark_step_begin() where each step begins."
)


class Steps:
    """A step begins at each mark. In a program with none, it begins at each compiled call that no
    backward pass is due for."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._marks = 0
        self._step: tuple[int, int] | None = None
        self._awaits_backward = False
        self._results = weakref.WeakValueDictionary[int, torch.UntypedStorage]()

    def mark(self) -> None:
        self._marks += 1

    def run(self, graph: Callable[..., Any], is_forward: bool, *args: Any) -> Any:
        step = (self._marks, 0 if self._marks else lowering.count_compiled_calls())
        if step != self._step and (self._marks or not self._awaits_backward):
            for storage in self._results.values():
                _C.forbid_access(storage, _OVERWRITTEN)
            self._results.clear()
        self._step, self._awaits_backward = step, is_forward
        results = graph(*args)
        given = _storages(args)
        self._results.update({k: v for k, v in _storages(results).items() if k not in given})
        return results


steps = Steps()


def compile_graph(module: GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
    final = functools.partial(_capture, is_forward=False)
    forward = functools.partial(_capture, is_forward=True)
    return lowering.lower_to_aten(module, examples, final, forward, final, keep_writes=False)


def _capture(module: GraphModule, _: Sequence[Any], *, is_forward: bool) -> Callable[..., Any]:
    devices = inputs.devices(module.graph) - {torch.device("meta")}
    if len(devices) != 1 or next(iter(devices)).type != "npu":
        return _skip(module, f"tensors on {', '.join(sorted(map(str, devices)))}")
    if node := lowering.first_uncapturable_node(module):
        return _skip(module, f"an incompatible operator, {node.target}")
    config = GraphConfig()
    config.clone_output = True
    config.capture_limit = sys.maxsize
    graph = ReplayedGraph(module, config, devices.pop(), lowering.parameter_positions(module))
    return functools.partial(steps.run, graph, is_forward)


def _skip(module: GraphModule, reason: str) -> GraphModule:
    logging.getLogger("torchnpu_sim").warning("skipping npugraphs due to %s", reason)
    return module


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    tensors = [each for each in tree_leaves(values) if isinstance(each, Tensor)]
    return {id(storage): storage for storage in map(Tensor.untyped_storage, tensors)}
