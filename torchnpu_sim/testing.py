"""Parity tests: the same call on the CPU and on npu must give the same values and gradients."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.autograd.graph import get_gradient_edge
from torch.testing._comparison import get_tolerances
from torch.utils._pytree import tree_flatten, tree_map

from ._rules import without_chip_rules

__all__ = ["assert_parity"]

_CPU = torch.device("cpu")
_SHOWN = 5  # differing elements of a tensor, and differing tensors of a call


def assert_parity(
    fn: Callable[..., Any],
    /,
    *args: Any,
    rtol: float | None = None,
    atol: float | None = None,
    check_grad: bool = True,
    device: str | torch.device = "npu",
    reference: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> None:
    """Calls `fn(*args, **kwargs)` on CPU and on `device` copies of the inputs, and compares.

    Tensors and modules are copied wherever they are in the arguments, and so is `fn` if it is a
    module. The copies keep dtypes, strides and shared memory; the originals are not touched.

    Raises AssertionError, saying where, if an output is not on `device`, or if the outputs, the
    inputs after the call or the gradients differ. NaNs equal each other.

    Args:
        rtol, atol: as in `torch.testing.assert_close`: give both, or neither for its defaults.
        check_grad: whether to compare the gradients of the inputs that require grad.
        reference: what to call on the CPU instead of `fn`, for an operator that only npu has.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if (rtol is None) != (atol is None):
        raise ValueError("assert_parity needs both rtol and atol, or neither")
    target = torch.empty(0, device=device).device  # with its index
    expected = _call(fn if reference is None else reference, args, kwargs, _CPU)
    actual = _call(fn, args, kwargs, target)
    if not actual.inputs and all(value is None for value in actual.outputs.values()):
        raise ValueError(
            "assert_parity has nothing to compare: no tensor went in, nothing came out"
        )

    comparison = _Comparison(target, rtol, atol)
    comparison.check(actual.outputs, expected.outputs)
    # A module's tensors are on one side only, unless the reference is a module like it.
    shared = [label for label in expected.inputs if label in actual.inputs]
    comparison.check(
        *({f"{x} after the call": side.inputs[x] for x in shared} for side in (actual, expected))
    )
    if check_grad:
        comparison.check(_tracked(actual), _tracked(expected))
        wanted = [label for label in shared if label in expected.edges]
        comparison.check(*_gradients(actual, expected, wanted))


@dataclass(frozen=True)
class _Call:
    """One side of the comparison. The keys are labels such as `args[0]` and `output['loss']`."""

    inputs: dict[str, torch.Tensor]
    edges: dict[str, Any]  # where the inputs stood in autograd's graph before the call
    outputs: dict[str, Any]


def _call(fn: Callable[..., Any], args: Any, kwargs: Any, device: torch.device) -> _Call:
    fn, args, kwargs = without_chip_rules(tree_map)(_Copier(device), (fn, args, kwargs))
    inputs = {}
    for label, leaf in (*_leaves("fn", fn), *_leaves("args", args), *_leaves("kwargs", kwargs)):
        if isinstance(leaf, torch.Tensor):
            inputs[label] = leaf
        elif isinstance(leaf, torch.nn.Module):
            inputs.update({f"{label}.{name}": tensor for name, tensor in _state(leaf)})
    edges = {
        label: tensor if tensor.is_leaf else get_gradient_edge(tensor)
        for label, tensor in inputs.items()
        if tensor.requires_grad
    }
    return _Call(inputs, edges, dict(_leaves("output", fn(*args, **kwargs))))


def _leaves(label: str, tree: Any) -> Iterator[tuple[str, Any]]:
    """Labels go by position or key, so a reference may return a list for a named tuple."""
    children, spec = tree_flatten(tree, is_leaf=lambda node: node is not tree)
    if spec.is_leaf():
        yield label, tree
        return
    keys = tree.keys() if isinstance(tree, Mapping) else range(len(children))
    for key, child in zip(keys, children, strict=True):
        yield from _leaves(f"{label}[{key!r}]", child)


def _state(module: torch.nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [*module.named_parameters(), *module.named_buffers()]


class _NonLeaf(torch.autograd.Function):
    """The same memory as a tensor that autograd lets `fn` write in place."""

    @staticmethod
    def forward(ctx: Any, leaf: torch.Tensor) -> torch.Tensor:
        return leaf.data

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        return grad


class _Copier:
    """Copies inputs to one device. What the originals share, the copies share."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        # By id. The originals are kept, so that no id is used twice.
        self._tensors: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        self._storages: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, torch.nn.Module):
            return copy.deepcopy(value, {id(tensor): self(tensor) for _, tensor in _state(value)})
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in self._tensors:
            result = self._copy(value).detach().requires_grad_(value.requires_grad)
            if isinstance(value, torch.nn.Parameter):
                result = torch.nn.Parameter(result, value.requires_grad)
            elif not value.is_leaf and value.layout == torch.strided and not value.is_nested:
                result = _NonLeaf.apply(result)
            self._tensors[id(value)] = value, result
        return self._tensors[id(value)][1]

    def _copy(self, tensor: Any) -> torch.Tensor:
        tensor = tensor.detach()
        if tensor.layout == torch.jagged:
            return torch.nested.nested_tensor_from_jagged(
                self._dense(tensor.values()),
                self(tensor.offsets()),
                self(tensor.lengths()),
                jagged_dim=tensor._ragged_idx,
                min_seqlen=tensor._maybe_min_seqlen,
                max_seqlen=tensor._maybe_max_seqlen,
            )
        if tensor.is_nested and tensor.size(0) > 0:
            return torch._nested_view_from_buffer(
                self._dense(tensor.values()),
                tensor._nested_tensor_size().clone(),
                tensor._nested_tensor_strides().clone(),
                tensor._nested_tensor_storage_offsets().clone(),
            )
        is_plain = type(tensor) is torch.Tensor and not (tensor.is_nested or tensor.is_quantized)
        if is_plain and tensor.layout == torch.strided:
            return self._dense(tensor)
        result: torch.Tensor = tensor.to(self._device, copy=True)
        return result

    def _dense(self, tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        if id(storage) not in self._storages:
            whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
            moved = whole.to(self._device, copy=True).untyped_storage()
            self._storages[id(storage)] = storage, moved
        result = torch.empty(0, dtype=tensor.dtype, device=self._device)
        result.set_(
            self._storages[id(storage)][1], tensor.storage_offset(), tensor.shape, tensor.stride()
        )
        torch._C._set_conj(result, tensor.is_conj())
        torch._C._set_neg(result, tensor.is_neg())
        return result


def _tracked(call: _Call) -> dict[str, bool]:
    return {
        f"{label}.requires_grad": output.requires_grad
        for label, output in call.outputs.items()
        if isinstance(output, torch.Tensor)
    }


def _gradients(actual: _Call, expected: _Call, wanted: list[str]) -> list[dict[str, Any]]:
    """Each side's gradients for one random weighting of the outputs: ones would hide mix-ups."""
    tracked = [x for x, value in expected.outputs.items() if getattr(value, "requires_grad", False)]
    if not tracked or not wanted:
        return [{}, {}]
    results = []
    for call in (actual, expected):
        generator = torch.Generator().manual_seed(0)
        outputs = [call.outputs[label] for label in tracked]
        weights = [_random_like(output.detach(), generator) for output in outputs]
        inputs = [call.edges[label] for label in wanted]
        gradients = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
        results.append({f"gradient of {x}": g for x, g in zip(wanted, gradients, strict=True)})
    return results


@without_chip_rules
def _random_like(tensor: Any, generator: torch.Generator) -> torch.Tensor:
    if tensor.layout == torch.jagged:
        values = _random_like(tensor.values(), generator)
        return torch.nested.nested_tensor_from_jagged(
            values, tensor.offsets(), tensor.lengths(), jagged_dim=tensor._ragged_idx
        )
    if tensor.is_nested:
        parts = [_random_like(part, generator) for part in _on_cpu(tensor).unbind()]
        return torch.nested.nested_tensor(parts, dtype=tensor.dtype).to(tensor.device)
    weights = torch.randn(tensor.shape, dtype=tensor.dtype, device=_CPU, generator=generator)
    return weights.to(tensor.device)


def _on_cpu(tensor: torch.Tensor) -> torch.Tensor:
    result: torch.Tensor = tensor if tensor.is_cpu else _Copier(_CPU)(tensor)
    return result.detach()


@dataclass(frozen=True)
class _Comparison:
    device: torch.device
    rtol: float | None
    atol: float | None

    def check(self, actual: dict[str, Any], expected: dict[str, Any]) -> None:
        __tracebackhide__ = True
        differences = without_chip_rules(list)(self._differences(actual, expected))
        if differences:
            lines = [f"{self.device} differs from the CPU.", *differences[:_SHOWN]]
            if len(differences) > _SHOWN:
                lines.append(f"... and {len(differences) - _SHOWN} more")
            raise AssertionError("\n\n".join(lines))

    def _differences(self, actual: dict[str, Any], expected: dict[str, Any]) -> Iterator[str]:
        for label in {**expected, **actual}:
            if label not in actual or label not in expected:
                yield f"{label}: only on {self.device if label in actual else 'the CPU'}"
            else:
                yield from self._values(label, actual[label], expected[label])

    def _values(self, label: str, actual: Any, expected: Any) -> Iterator[str]:
        if _describe(actual) != _describe(expected):
            yield self._contrast(label, _describe(actual), _describe(expected))
        elif not isinstance(actual, torch.Tensor):
            if not self._same_object(actual, expected):
                yield self._contrast(label, repr(actual), repr(expected))
        elif actual.device != self.device:
            yield f"{label}: is on {actual.device}, not on {self.device}"
        elif actual.is_nested:
            parts = zip(_on_cpu(actual).unbind(), _on_cpu(expected).unbind(), strict=True)
            for index, (ours, theirs) in enumerate(parts):
                yield from self._elements(f"{label}, part {index}", ours, theirs)
        else:
            yield from self._elements(label, actual.detach().cpu(), _on_cpu(expected))

    def _same_object(self, actual: Any, expected: Any) -> bool:
        if not isinstance(actual, float | complex):
            return bool(actual == expected)
        # What item() returns was most likely a float32, so that sets the default tolerance.
        rtol, atol = get_tolerances(torch.float32, rtol=self.rtol, atol=self.atol)
        ours, theirs = torch.tensor([actual, expected], dtype=torch.complex128, device=_CPU)
        return bool(torch.isclose(ours, theirs, rtol, atol, equal_nan=True))

    def _elements(self, label: str, actual: torch.Tensor, expected: torch.Tensor) -> Iterator[str]:
        if actual.shape != expected.shape:
            yield self._contrast(label, _describe(actual), _describe(expected))
            return
        try:
            torch.testing.assert_close(
                actual, expected, rtol=self.rtol, atol=self.atol, equal_nan=True
            )
        except AssertionError as error:
            summary = [line for line in str(error).splitlines() if line]
            yield "\n  ".join([f"{label}: {summary[0]}", *summary[1:], *self._at(actual, expected)])

    def _at(self, actual: torch.Tensor, expected: torch.Tensor) -> Iterator[str]:
        """The first elements that differ, with their values."""
        if actual.layout != torch.strided or actual.is_quantized:
            return
        rtol, atol = get_tolerances(actual, rtol=self.rtol, atol=self.atol)
        if rtol == atol == 0:
            wrong = (actual != expected) & ~(actual.isnan() & expected.isnan())
        else:
            wide = [each.to(torch.complex128) for each in (actual, expected)]
            wrong = ~torch.isclose(wide[0], wide[1], rtol, atol, equal_nan=True)
        for index in map(tuple, wrong.nonzero()[:_SHOWN].tolist()):
            yield self._contrast(f"at {index}", actual[index].item(), expected[index].item())

    def _contrast(self, label: str, actual: object, expected: object) -> str:
        return f"{label}: {actual} on {self.device}, but {expected} on the CPU"


def _describe(value: Any) -> str:
    """All that must match before values are compared."""
    if not isinstance(value, torch.Tensor):
        return "None" if value is None else type(value).__name__
    kind = str(value.dtype) if value.layout == torch.strided else f"{value.layout} {value.dtype}"
    if value.is_nested:
        return f"a nested {kind} tensor of {value.size(0)} parts"
    return f"a {kind} tensor of shape {tuple(value.shape)}"
