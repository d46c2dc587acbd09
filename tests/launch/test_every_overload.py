"""What must hold for each ATen overload that a chip has a kernel for."""

import functools
import logging

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    UnsupportedOperatorException,
)

import torchnpu_sim
from codegen.facts import load_facts
from support import isolated, tensors_in
from support.aten_calls import aten_calls, copied, on_npu, overload_named

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("one_thread")]

FACTS = load_facts()

# A row of the dtype table is the union over its overloads, so these may refuse some of it.
STRICTER_OVERLOADS = {
    "abs_.default": "the magnitude of a complex number is real",
    "div.Tensor_mode": "complex numbers cannot be rounded",
    "div_.Tensor_mode": "complex numbers cannot be rounded",
    "repeat_interleave.Tensor": "its first tensor holds the counts",
}
# The CPU's kernel refuses such strides itself; torch's composites never give it any.
NEED_CONTIGUOUS_OPERANDS = {
    "_pdist_forward.default",
    "_unsafe_view.default",
    "native_group_norm.default",
    "nll_loss2d_backward.default",
}
MISPREDICTED = {
    "_embedding_bag.default": "torch predicts CUDA's sizes for what only backward reads",
    "_embedding_bag_forward_only.default": "likewise",
    "rot90.default": "torch's fake kernel does not show its parts",
}


def status_of(name):
    packet, overload = name.split(".")
    if name.removesuffix(".default") in FACTS.whole_composites:
        return "kernel"
    return FACTS.aten[packet].statuses.get(overload) if packet in FACTS.aten else None


@functools.cache
def device_calls():
    calls = aten_calls().items()
    return {name: call for name, call in calls if status_of(name) in ("kernel", "delegate")}


def retyped(name, dtype):
    """The recorded call, with `dtype` wherever it had the dtype of its first tensor."""
    args, kwargs = aten_calls()[name]
    given = tensors_in((args, kwargs))[0].dtype
    is_whole = not (dtype.is_floating_point or dtype.is_complex)

    def cast(tensor):
        if tensor.dtype != given:
            return tensor.clone()
        return (
            tensor.clamp(1, 4)
            if is_whole and given != torch.bool and not given.is_complex
            else tensor
        ).to(dtype, copy=True)

    def convert(parameter, value):
        if is_whole and isinstance(value, float) and "float" not in str(parameter.type):
            return int(min(max(abs(value), 1), 4))
        return dtype if value is given else on_npu(value, cast)

    parameters = {each.name: each for each in overload_named(name)._schema.arguments}
    return (
        list(map(convert, parameters.values(), args)),
        {key: convert(parameters[key], value) for key, value in kwargs.items()},
    )


def failures_of_accepted_dtypes():
    chip = FACTS.chips[torch.npu.get_device_name()]
    table = FACTS.families[chip.family].dtype_table
    rows = {row: each.dtypes[table] for row, each in FACTS.aten.items() if table in each.dtypes}
    failures, reached = [], set()
    for name in aten_calls().keys() - STRICTER_OVERLOADS.keys():
        packet = name.partition(".")[0]
        row = packet if packet in rows else packet.removesuffix("_")
        if row not in rows or status_of(name) not in ("kernel", "delegate", None):
            continue
        for dtype in rows[row]:
            args, kwargs = retyped(name, getattr(torch, dtype))
            try:
                overload_named(name)(*args, **kwargs)
                reached.add((row, dtype))
            except RuntimeError as error:
                if "can't be cast to the desired output type" not in str(error):  # as in int.sin_()
                    failures.append((name, dtype, str(error)[:120]))
    return sorted(failures), {(row, dtype) for row in rows for dtype in rows[row]} - reached


def test_every_dtype_that_the_table_accepts_is_computed():
    assert failures_of_accepted_dtypes() == ([], set())


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["Ascend910A", "Ascend310P3", "Ascend950"])
@isolated()
def test_every_dtype_that_another_table_accepts_is_computed(chip):
    with torchnpu_sim.use_chip(chip):
        torch.npu.set_compile_mode(jit_compile=False)
        assert failures_of_accepted_dtypes() == ([], set())


def reversed_strides(tensor):
    order = list(reversed(range(tensor.dim())))
    return tensor.permute(order).contiguous().permute(order)


def layouts(results):
    return [
        (
            t.shape,
            t.dtype,
            [step for step, size in zip(t.stride(), t.shape, strict=True) if size > 1],
        )
        for t in tensors_in(results)
        if t.layout == torch.strided
    ]


def test_fake_tensors_predict_the_results_of_permuted_operands(caplog):
    caplog.set_level(logging.CRITICAL, "torch._subclasses.fake_tensor")
    unpredictable = DataDependentOutputException, DynamicOutputShapeException
    wrong, compared = set(), 0
    for name in device_calls().keys() - NEED_CONTIGUOUS_OPERANDS:
        args, kwargs = on_npu(device_calls()[name], reversed_strides)
        mode, op = FakeTensorMode(), overload_named(name)
        fake_args, fake_kwargs = copied((args, kwargs), mode.from_tensor)
        try:
            with mode:
                predicted = op(*fake_args, **fake_kwargs)
        except (*unpredictable, UnsupportedOperatorException):
            continue
        compared += 1
        if layouts(predicted) != layouts(op(*args, **kwargs)):
            wrong.add(name)
    assert wrong == MISPREDICTED.keys()
    assert compared > 500


def a2_accepts(name, dtype):
    row, text = (
        FACTS.aten.get(name.partition(".")[0].removesuffix("_")),
        str(dtype)[len("torch.") :],
    )
    return row is None or text in row.dtypes.get("A2", [text])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_the_listed_kernels_round_once(dtype):
    listed = {each.operator for each in FACTS.traits if each.trait == "rounds_once"}
    names = [name for name in device_calls() if {name, name.partition(".")[0]} & listed]
    names = [name for name in names if a2_accepts(name, dtype)]
    assert len(names) > 30
    for name in names:
        args, kwargs = retyped(name, dtype)
        wide_args, wide_kwargs = copied(
            (args, kwargs), lambda t: t.cpu().float() if t.dtype == dtype else t.cpu()
        )
        expected = tensors_in(overload_named(name)(*wide_args, **wide_kwargs))
        results = tensors_in(overload_named(name)(*args, **kwargs))
        for result, wide in zip(results, expected, strict=True):
            torch.testing.assert_close(
                result.cpu(), wide.to(result.dtype), rtol=0, atol=0, equal_nan=True, msg=name
            )
