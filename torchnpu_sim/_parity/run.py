"""One side of a parity test: a call on copies of the inputs, and all that it gave."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.autograd.graph import get_gradient_edge
from torch.utils._pytree import tree_flatten, tree_map

from .. import _C
from .._rules import without_chip_rules
from .copying import CPU, Copier, on_cpu, state_of


class Run:
    """The keys are labels such as `args[0]` and `output['loss']`."""

    def __init__(self, fn: Callable[..., Any], args: Any, kwargs: Any, copier: Copier) -> None:
        fn, args, kwargs = without_chip_rules(tree_map)(copier, (fn, args, kwargs))
        self.inputs: dict[str, torch.Tensor] = {}
        for label, leaf in (*_leaves("fn", fn), *_leaves("args", args), *_leaves("kwargs", kwargs)):
            if isinstance(leaf, torch.Tensor):
                self.inputs[label] = leaf
            elif isinstance(leaf, torch.nn.Module):
                self.inputs.update({f"{label}.{name}": tensor for name, tensor in state_of(leaf)})
        # Where the inputs stood in autograd's graph before the call.
        self.edges: dict[str, Any] = {
            label: tensor if tensor.is_leaf else get_gradient_edge(tensor)
            for label, tensor in self.inputs.items()
            if tensor.requires_grad
        }
        output = _C.call_exposing_uninitialised(lambda: fn(*args, **kwargs))
        self.outputs = dict(_leaves("output", output))

    def inputs_after(self, labels: list[str]) -> dict[str, Any]:
        return {f"{label} after the call": self.inputs[label] for label in labels}

    def tracked(self) -> dict[str, bool]:
        return {
            f"{label}.requires_grad": output.requires_grad
            for label, output in self.outputs.items()
            if isinstance(output, torch.Tensor)
        }

    def gradients(self, labels: list[str], like: "Run") -> dict[str, Any]:
        """For a random weighting of the outputs, since ones would hide mix-ups.

        The weights have the dtypes of `like`'s outputs, so that every run gets the same values.
        """
        tracked = [x for x, value in like.outputs.items() if getattr(value, "requires_grad", False)]
        wanted = [label for label in labels if label in like.edges]
        if not tracked or not wanted:
            return {}
        generator = torch.Generator().manual_seed(0)
        outputs = [self.outputs[label] for label in tracked]
        weights = [
            _random_like(self.outputs[x].detach(), like.outputs[x].dtype, generator)
            for x in tracked
        ]
        inputs = [self.edges[label] for label in wanted]
        gradients = _C.call_exposing_uninitialised(
            torch.autograd.grad, outputs, inputs, weights, allow_unused=True
        )
        return {f"gradient of {x}": g for x, g in zip(wanted, gradients, strict=True)}


def _leaves(label: str, tree: Any) -> Iterator[tuple[str, Any]]:
    """Labels go by position or key, so a reference may return a list for a named tuple."""
    children, spec = tree_flatten(tree, is_leaf=lambda node: node is not tree)
    if spec.is_leaf():
        yield label, tree
        return
    keys = tree.keys() if isinstance(tree, Mapping) else range(len(children))
    for key, child in zip(keys, children, strict=True):
        yield from _leaves(f"{label}[{key!r}]", child)


@without_chip_rules
def _random_like(tensor: Any, dtype: torch.dtype, generator: torch.Generator) -> torch.Tensor:
    if tensor.layout == torch.jagged:
        values = _random_like(tensor.values(), dtype, generator)
        return torch.nested.nested_tensor_from_jagged(
            values, tensor.offsets(), tensor.lengths(), jagged_dim=tensor._ragged_idx
        )
    if tensor.is_nested:
        parts = [_random_like(part, dtype, generator) for part in on_cpu(tensor).unbind()]
        return torch.nested.nested_tensor(parts, dtype=tensor.dtype).to(tensor.device)
    weights = torch.randn(tensor.shape, dtype=dtype, device=CPU, generator=generator)
    return weights.to(tensor.dtype).to(tensor.device)
