"""Makes the CPU twin of npu inputs, and compares what the two produce."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from support import tensors_in


def cpu_twin(tree):
    """A CPU copy that keeps strides, offsets, lazy bits, and which tensors share a storage."""
    storages = {}
    tensors = {}

    def twin(tensor):
        if tensor.layout != torch.strided or tensor.is_nested:
            return tensor.detach().cpu()
        storage = tensor.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.cpu() if tensor.is_npu else storage.clone()
        copy = torch.empty(0, dtype=tensor.dtype)
        copy.set_(storages[storage._cdata], tensor.storage_offset(), tensor.shape, tensor.stride())
        torch._C._set_conj(copy, tensor.is_conj())
        torch._C._set_neg(copy, tensor.is_neg())
        return copy

    def convert(value):
        if isinstance(value, torch.Tensor):
            if id(value) not in tensors:
                tensors[id(value)] = twin(value).requires_grad_(value.requires_grad)
            return tensors[id(value)]
        if isinstance(value, slice):
            return slice(*map(convert, (value.start, value.stop, value.step)))
        names_npu = isinstance(value, str | torch.device) and str(value).startswith("npu")
        return "cpu" if names_npu else value

    return tree_map(convert, tree, is_leaf=lambda value: isinstance(value, torch.Size))


class _NoticeRandomness(TorchDispatchMode):
    drew = False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        before = torch.get_rng_state()
        result = func(*args, **(kwargs or {}))
        self.drew |= not torch.equal(before, torch.get_rng_state())
        return result


def draws_random_numbers(call_on_cpu):
    with _NoticeRandomness() as mode:
        call_on_cpu()
    return mode.drew


def assert_same_metadata(on_npu, on_cpu):
    def describe(value):
        if not isinstance(value, torch.Tensor):
            return type(value)
        return (value.shape, value.dtype, value.layout, value.requires_grad)

    assert list(map(describe, tree_leaves(on_npu))) == list(map(describe, tree_leaves(on_cpu)))


def assert_same_values(on_npu, on_cpu, **tolerances):
    assert_same_metadata(on_npu, on_cpu)
    for ours, theirs in zip(tree_leaves(on_npu), tree_leaves(on_cpu), strict=True):
        if isinstance(ours, torch.Tensor):
            torch.testing.assert_close(ours.cpu(), theirs, equal_nan=True, **tolerances)
        else:
            assert ours == theirs or (ours != ours and theirs != theirs)


def gradients(outputs, inputs):
    """The gradients of a fixed random weighting of all outputs."""
    outputs = [output for output in tensors_in(outputs) if output.requires_grad]
    inputs = [tensor for tensor in tensors_in(inputs) if tensor.requires_grad]
    if not outputs or not inputs:
        return []
    generator = torch.Generator().manual_seed(1)
    weights = []
    for output in outputs:
        weight = torch.rand(output.shape, dtype=output.dtype, generator=generator)
        sparse = output.layout != torch.strided
        weights.append(output.detach() if sparse else weight.to(output.device))
    return torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
