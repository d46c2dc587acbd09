import pytest
import torch
from torch.nn import functional as F

from codegen.facts import load_facts
from support import found, isolated


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device="npu")


def test_every_listed_operator_exists_and_has_a_kernel():
    for name in load_facts().autocast:
        assert torch._C._dispatch_has_kernel_for_dispatch_key(
            f"aten::{name}", "AutocastPrivateUse1"
        )
        assert torch._C._dispatch_find_schema_or_throw(*f"aten::{name}.".split(".")[:2])


@pytest.mark.parametrize("low", [torch.float16, torch.bfloat16])
def test_each_policy(low):
    full, half = ones(4, 4), ones(4, 4, dtype=low)
    with torch.autocast("npu", dtype=low):
        assert (full @ full).dtype == F.conv1d(full, full[..., None]).dtype == low
        assert torch.einsum("ij,jk", full, half).dtype == low
        assert half.exp().dtype == F.layer_norm(half, (4,)).dtype == torch.float32
        assert half.softmax(0).dtype == half.sum().dtype == torch.float32
        assert half.sum(dtype=low).dtype == low
        assert torch.ops.aten.norm.Scalar(half, 2).dtype == torch.float32
        assert torch.ops.aten.norm.ScalarOpt_dim(half, 2, [0]).dtype == torch.float32
        assert torch.dot(half[0], full[0]).dtype == torch.float32
        assert torch.dot(half[0], half[0]).dtype == half.relu().dtype == low
        assert ones(2, dtype=torch.int64).sum().dtype == torch.int64
        assert (full.cpu() @ full.cpu()).dtype == torch.float32
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            F.binary_cross_entropy(full, full)


def test_the_default_is_float16_and_the_cpus_autocast_does_not_reach_in():
    with torch.npu.amp.autocast():
        assert (ones(2, 2) @ ones(2, 2)).dtype == torch.float16
    with torch.autocast("cpu"):
        assert F.conv1d(ones(2, 2), ones(2, 2, 1)).dtype == torch.float32


@pytest.mark.parametrize(("dynamic", "scale"), [(True, 4.0), (False, 8.0)])
def test_grad_scaler_skips_a_step_that_overflows(dynamic, scale):
    weight = ones(1, 2).requires_grad_()
    optimizer = torch.optim.SGD([weight], lr=0.25)
    scaler = torch.npu.amp.GradScaler(init_scale=8.0, dynamic=dynamic)
    for value in (1.0, 60000.0):
        optimizer.zero_grad()
        with torch.npu.amp.autocast():
            loss = F.linear(ones(1, 2) * value, weight).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    assert weight.tolist() == [[0.75, 0.75]]
    assert scaler.get_scale() == scale


def scaled_step(scaler, gradient=1.0, **options):
    """The weight, which was 1, after a step of AdamW."""
    weight = ones(1).requires_grad_()
    optimizer = torch.optim.AdamW([weight], lr=0.5, weight_decay=0, **options)
    step = optimizer.step
    optimizer.step = lambda *args, **kwargs: step(*args, **kwargs)  # as accelerate does
    scaler.scale(weight.sum() * gradient).backward()
    scaler.step(optimizer)
    scaler.update()
    return pytest.approx(weight.item())


def scaler_divergences():
    return [op.rpartition(".")[2] for op, _ in found("divergence") if "GradScaler." in op]


@isolated()
def test_a_fused_optimizer_steps_although_torch_npus_scaler_cannot_call_it():
    assert scaled_step(torch.npu.amp.GradScaler()) == 0.5
    assert scaled_step(torch.npu.amp.GradScaler(enabled=False), fused=True) == 0.5
    assert scaler_divergences() == []
    assert scaled_step(torch.npu.amp.GradScaler(), fused=True) == 0.5
    assert scaler_divergences() == ["step"]


@isolated()
def test_a_static_scale_skips_an_overflow_that_torch_npu_would_apply():
    assert scaled_step(torch.npu.amp.GradScaler(dynamic=False)) == 0.5
    assert scaled_step(torch.npu.amp.GradScaler(), torch.inf) == 1
    assert scaler_divergences() == []
    assert scaled_step(torch.npu.amp.GradScaler(dynamic=False), torch.inf) == 1
    assert scaler_divergences() == ["step"]


@isolated()
def test_a_scalers_state_says_whether_it_is_dynamic():
    scaler = torch.npu.amp.GradScaler()
    scaler.load_state_dict(torch.npu.amp.GradScaler(dynamic=False).state_dict())
    assert scaler.state_dict()["dynamic"] is False
    assert torch.npu.amp.GradScaler(enabled=False).state_dict() == {}
    assert scaler_divergences() == []
    scaler.load_state_dict(torch.amp.GradScaler("npu", init_scale=4).state_dict())
    assert scaler.get_scale() == 4
    assert scaler_divergences() == ["load_state_dict"]
