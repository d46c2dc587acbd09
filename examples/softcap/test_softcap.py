"""Builds the operator and compares it with the CPU. Run `pytest` in this folder."""

from pathlib import Path

import pytest
import torch

import torchnpu_sim
from torchnpu_sim.testing import assert_parity

HERE = Path(__file__).parent
ops = torchnpu_sim.extension.load("softcap", HERE / "ops.yaml", [HERE / "softcap.cpp"])


def save_for_backward(ctx, inputs, output):
    ctx.save_for_backward(output)
    ctx.cap = inputs[1]


def backward(ctx, grad):
    return ops.softcap_backward(grad, *ctx.saved_tensors, ctx.cap), None


torch.library.register_autograd("npu::softcap", backward, setup_context=save_for_backward)


def formula(x, cap=30.0):
    return (cap * torch.tanh(x.double() / cap)).to(x.dtype)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("shape", [(), (0, 3), (4, 33)])
def test_values_and_gradients(shape):
    x = (torch.randn(shape) * 20).requires_grad_()
    assert_parity(ops.softcap, x, cap=5.0, reference=formula)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_strided_input(dtype):
    x = torch.randn(6, 8, dtype=dtype) * 20
    assert_parity(ops.softcap, x.t()[1::2], reference=formula)


def test_a_bad_cap_is_refused():
    with pytest.raises(RuntimeError, match="cap must be positive"):
        ops.softcap(torch.ones(2, device="npu"), 0.0)
