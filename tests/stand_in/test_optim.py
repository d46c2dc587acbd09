"""NpuFusedAdamW computes as AdamW, and reports where the real one would not."""

import torch

from support import found, isolated
from support.launcher import CLEAN, stand_in


def train(make, clear, device="npu", dtype=torch.float32):
    weight = torch.ones(2, dtype=dtype, device=device, requires_grad=True)
    optimizer = make([weight], lr=0.125)
    for factor in (1, -3):
        (weight * factor).sum().backward()
        optimizer.step()
        clear(optimizer, weight)
    return weight


def by_default(optimizer, weight):
    optimizer.zero_grad()


def check(clear, dtype=torch.float32):
    weight = train(stand_in().optim.NpuFusedAdamW, clear, dtype=dtype)
    expected = train(torch.optim.AdamW, clear, "cpu", dtype)
    torch.testing.assert_close(weight.cpu(), expected)
    return weight


@isolated(**CLEAN)
def test_gradients_are_zeroed_and_kept():
    assert check(by_default).grad.tolist() == [0, 0]
    assert found("divergence") == []


@isolated(TORCHNPU_SIM_CHIP="ideal")
def test_the_ideal_chip_drops_gradients_as_torch_does():
    assert check(by_default, torch.bfloat16).grad is None
    assert found("divergence") == []


@isolated(**CLEAN)
def test_bfloat16_diverges():
    check(by_default, torch.bfloat16)
    assert found("divergence") == [("NpuFusedAdamW.step", 2)]


@isolated(**CLEAN)
def test_dropping_the_gradients_diverges():
    assert check(lambda optimizer, _: optimizer.zero_grad(set_to_none=True)).grad is None
    assert found("divergence") == [("NpuFusedAdamW.zero_grad", 2)]


@isolated(**CLEAN)
def test_replacing_the_gradients_diverges():
    check(lambda _, weight: setattr(weight, "grad", None))
    assert found("divergence") == [("NpuFusedAdamW.step", 1)]
