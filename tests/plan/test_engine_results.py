"""A skipped call returns what a computed one does, on torch's OpInfo samples."""

import contextlib
import itertools
import warnings

import pytest
import torch

from support import tensors_in
from support.warm import run_warm
from torchnpu_sim import _C

DIFFERING = {
    "argwhere": "takes its upper bound",
    "nonzero": "takes its upper bound",
    "cov": "checks values between its kernels",
    "nn.functional.multilabel_margin_loss": "has no Meta kernel, and checks values",
    "_native_batch_norm_legit": "Meta gives float32 statistics",
    "_batch_norm_with_update": "Meta gives float32 statistics",
    "fft.hfft2": "Meta gives other strides",
}


def layouts(op, sample):
    """Of the results and the gradients."""
    inputs = [t for t in tensors_in((sample.input, sample.args, sample.kwargs)) if t.requires_grad]
    tensors = tensors_in(op(sample.input, *sample.args, **sample.kwargs))
    if outputs := [each for each in tensors if each.requires_grad and inputs]:
        seeds = [torch.ones_like(each) for each in outputs]
        gradients = torch.autograd.grad(outputs, inputs, seeds, True, allow_unused=True)
        tensors += tensors_in(gradients)
    return [
        (t.shape, t.dtype, t.device, [s for s, n in zip(t.stride(), t.shape, strict=True) if n > 1])
        for t in tensors
        if t.layout == torch.strided and t.numel() > 0
    ]


def computed_samples(op, dtype):
    _C.start_planning(largest_real=2**40)
    cases = []
    with contextlib.suppress(Exception):  # the chip refuses it, or it is for another device
        samples = op.sample_inputs("npu", dtype, requires_grad=op.supports_autograd)
        for sample in itertools.islice(samples, 0, 4, 3):
            cases.append((sample, layouts(op, sample)))
    return cases


def compare_with_computed_calls():
    from support.op_database import op_db

    warnings.simplefilter("ignore")
    compared, differing = 0, set()
    for op, dtype in itertools.product(op_db, (torch.bfloat16, torch.float32)):
        for sample, expected in computed_samples(op, dtype) if op.name not in DIFFERING else ():
            _C.start_planning(largest_real=0)
            compared += 1
            if layouts(op, sample) != expected:
                differing.add(op.name)
    assert differing == set()
    assert compared > 1500


@pytest.mark.slow
def test_skipped_calls_have_the_layouts_of_computed_ones():
    run_warm(compare_with_computed_calls)
