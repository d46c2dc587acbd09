"""torch's OpInfo database, on npu against the CPU."""

import re

import pytest
import torch
from torch.utils._pytree import tree_map_only

from support import tensors_in
from support.graphs import captured
from support.op_database import op_db

from .twins import (
    assert_same_metadata,
    assert_same_values,
    cpu_twin,
    draws_random_numbers,
    gradients,
)

pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = (torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.complex64)
UNINITIALISED = {
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "new_empty",
    "new_empty_strided",
}
CPU_OPS = [op for op in op_db if not op.name.startswith("jiterator")]  # those compile CUDA code
FLOAT_OPS = {op.full_name: op for op in CPU_OPS if op.supports_dtype(torch.float32, "cpu")}
CASES = {
    "forward": {
        f"{op.full_name}-{str(dtype).removeprefix('torch.')}": (op, dtype)
        for op in CPU_OPS
        for dtype in DTYPES
        if op.supports_dtype(dtype, "cpu")
    },
    "backward": {name: op for name, op in FLOAT_OPS.items() if op.supports_autograd},
    "out": {name: op for name, op in FLOAT_OPS.items() if op.supports_out},
    "in_place": {name: op for name, op in FLOAT_OPS.items() if op.inplace_variant},
    "views": FLOAT_OPS,
    "graph": {
        f"{op.full_name}-{str(dtype).removeprefix('torch.')}": (op, dtype)
        for op in CPU_OPS
        for dtype in (torch.float32, torch.float16)
        if op.supports_dtype(dtype, "cpu") and op.name not in UNINITIALISED
    },
}


def compare(op, samples, run):
    """Checks that `run(args, kwargs)` gives the same on npu as on the CPU, for each sample."""
    compared = 0
    for sample in samples:
        inputs = ((sample.input, *sample.args), sample.kwargs)
        twin, spare_twin = cpu_twin(inputs), cpu_twin(inputs)
        try:
            expected = run(*twin)
        except (RuntimeError, TypeError, ValueError, IndexError):
            continue
        actual = run(*inputs)
        compared += 1
        try:
            assert_same_values(actual, expected)
        except AssertionError as error:
            if op.name not in UNINITIALISED and not draws_random_numbers(lambda: run(*spare_twin)):  # noqa: B023
                raise AssertionError(f"for {sample.summary()}") from error
            assert_same_metadata(actual, expected)
    if compared == 0:
        pytest.skip("the CPU runs none of the samples")


def test_forward(case, some):
    op, dtype = case

    def run(args, kwargs):
        result = op(*args, **kwargs)
        # Factories take their device from the sample; other results follow the inputs.
        places = [t.device for t in tensors_in((args, kwargs))[:1]]
        places += [torch.device(kwargs["device"])] if "device" in kwargs else []
        if places and op.name not in ("to", "cpu"):
            assert {t.device.type for t in tensors_in(result)} <= {places[-1].type}
        return result

    compare(op, some(op.sample_inputs("npu", dtype)), run)


def test_backward(case, some):
    def run(args, kwargs):
        return gradients(case(*args, **kwargs), (args, kwargs))

    compare(case, some(case.sample_inputs("npu", torch.float32, requires_grad=True)), run)


def test_out(case, some):
    def run(args, kwargs):
        result = case(*args, **kwargs)
        outs = []
        for make in (lambda t: t.new_empty(0), torch.zeros_like):  # one must grow, one fits
            out = tree_map_only(torch.Tensor, make, result)
            returned = case(*args, **kwargs, out=out)
            if returned is not None:
                assert all(
                    a is b for a, b in zip(tensors_in(returned), tensors_in(out), strict=True)
                )
            outs.append(out)
        return outs

    compare(case, some(case.sample_inputs("npu", torch.float32)), run)


def test_in_place(case, some):
    def run(args, kwargs):
        target = args[0].clone() if isinstance(args[0], torch.Tensor) else args[0]
        result = case.inplace_variant(target, *args[1:], **kwargs)
        return target, result is target, target._version

    samples = case.sample_inputs("npu", torch.float32)
    compare(case, some(s for s in samples if isinstance(s.input, torch.Tensor)), run)


def test_views(case, some):
    """A result shares memory with an input exactly where and how it does on the CPU."""

    def storage_of(tensor):
        return tensor.untyped_storage()._cdata if tensor.layout == torch.strided else None

    def run(args, kwargs):
        inputs = [storage_of(tensor) for tensor in tensors_in((args, kwargs))]
        return [
            (inputs.index(storage), result.stride(), result.storage_offset(), result._is_view())
            if (storage := storage_of(result)) is not None and storage in inputs
            else None
            for result in tensors_in(case(*args, **kwargs))
        ]

    compare(case, some(case.sample_inputs("npu", torch.float32)), run)


def test_graph(case, some):
    """A replay gives what the eager call gives on the npu, gradients included."""
    op, dtype = case
    compared = 0
    for sample in some(op.sample_inputs("npu", dtype, op.supports_autograd)):
        inputs = (sample.input, *sample.args)

        def run():
            outputs = tensors_in(op(*inputs, **sample.kwargs))  # noqa: B023
            ends = [each for each in outputs if each.requires_grad]
            leaves = [each for each in tensors_in(inputs) if each.requires_grad]  # noqa: B023
            weights = [each.detach() for each in ends]
            grads = torch.autograd.grad(ends, leaves, weights, allow_unused=True) if ends else ()
            return [each.detach() for each in tensors_in((outputs, grads))]

        try:
            torch.manual_seed(42)
            expected = [each.cpu() for each in run()]
        except (RuntimeError, TypeError, ValueError, IndexError):
            continue
        try:
            graph, actual = captured(run)
        except RuntimeError as error:
            if not re.search("107027|a sparse tensor", str(error)):
                raise
            continue
        torch.manual_seed(42)
        graph.replay()
        assert_same_values(actual, expected)
        compared += 1
    if compared == 0:
        pytest.skip("no sample can be captured")
