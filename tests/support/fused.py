"""Compares a fused operator with a plain formula, which runs in float64 on the CPU."""

import torch

TOLERANCES = {torch.float32: 3e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
FLOATS = list(TOLERANCES)
npu = torch.ops.npu


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape).to(dtype).npu()


def assert_near(actual, expected, dtype=None):
    assert actual.device.type == "npu"
    tolerance = TOLERANCES[dtype or actual.dtype]
    size = max(expected.abs().max().item(), 1) if expected.numel() else 1
    torch.testing.assert_close(
        actual.cpu().double(), expected.double(), rtol=0, atol=tolerance * size
    )


def assert_matches(operator, formula, *inputs):
    """Checks the value, and the gradient of every input."""
    ours = [each.detach().requires_grad_() for each in inputs]
    theirs = [each.detach().cpu().double().requires_grad_() for each in inputs]
    actual, expected = operator(*ours), formula(*theirs)
    assert actual.dtype == inputs[0].dtype
    assert_near(actual, expected)
    grad = torch.randn(actual.shape).to(actual.dtype)
    actual.backward(grad.npu())
    expected.backward(grad.double())
    for one, other in zip(ours, theirs, strict=True):
        assert_near(one.grad, other.grad, actual.dtype)


def compressed_mask():
    return torch.ones(2048, 2048, dtype=torch.bool).triu_(1).npu()
