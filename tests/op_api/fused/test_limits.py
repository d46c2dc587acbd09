"""The limits of the fused operators' tiling, from both sides, and the chips that lack them."""

import pytest
import torch

from support.fused import assert_near, npu, randn
from torchnpu_sim import use_chip


def rotary(shape, table, mode="half", dtype=torch.float16):
    """A quarter turn, so that the result is easy to state."""
    x = randn(*shape, dtype=dtype)
    sin = torch.ones(table, dtype=dtype, device="npu")
    y = npu.npu_rotary_mul(x, torch.zeros_like(sin), sin, mode)
    pairs, axis = ((2, -1), -2) if mode == "half" else ((-1, 2), -1)
    a, b = x.cpu().unflatten(-1, pairs).unbind(axis)
    assert torch.equal(y.cpu(), torch.stack([-b, a], axis).flatten(-2))


@pytest.mark.parametrize(
    ("shape", "table", "mode"),
    [
        ((16, 2, 64, 8), (1, 2, 1, 8), "interleave"),
        ((2000, 2, 1, 8), (1, 2, 1, 8), "half"),
        ((2, 1, 896), (2, 1, 896), "half"),
        ((4, 32, 8, 128), (1, 1, 8, 128), "interleave"),
        ((4, 8, 32, 128), (1, 8, 1, 128), "half"),
        ((1, 128, 8, 128), (1, 1, 8, 128), "half"),
        ((4, 32, 1, 128), (1, 1, 1, 128), "half"),
        ((2, 1, 5, 8), (1, 1, 5, 8), "half"),
    ],
)
def test_rotary_shapes_that_the_tiling_takes(shape, table, mode):
    rotary(shape, table, mode)


@pytest.mark.parametrize(
    ("refused", "passing"),
    [
        ((4, 32, 15, 128), (4, 32, 16, 128)),  # B * N against 8 * S
        ((2, 2, 336, 8), (2, 2, 337, 8)),  # 2 * B * N against S over 48 cores
        ((2, 2, 4, 78), (2, 2, 4, 80)),
        ((2, 2, 4, 16), (2, 2, 4, 32)),  # half a head is 16 or 32 bytes
    ],
)
def test_rotary_declines_bnsd_with_few_positions(refused, passing):
    rotary(passing, (1, 1, *passing[2:]))
    with pytest.raises(RuntimeError, match="BNSD input with shared tables"):
        rotary(refused, (1, 1, *refused[2:]))


@pytest.mark.parametrize("chip", ["Ascend950", "ideal"])
def test_other_chips_take_that_input(chip):
    with use_chip(chip):
        rotary((4, 32, 8, 128), (1, 1, 8, 128))


def test_rms_norm_of_a_vector():
    x, gamma = randn(8), randn(8)
    assert_near(npu.npu_rms_norm(x, gamma, 0)[0], torch.rms_norm(x.cpu(), [8], gamma.cpu(), 0))


def test_swiglu_of_nothing():
    assert npu.npu_swiglu(randn(0, 4)).shape == (0, 2)


def test_attention_takes_many_heads():
    q = randn(1, 300, 1, 4)
    assert_near(npu.npu_fusion_attention(q, q, q, 300, "BNSD")[0], q.cpu())


def test_grouped_matmul_bounds_the_inner_axis():
    def product(x, weight):
        return npu.npu_grouped_matmul([x.npu()], [weight.npu()], group_type=-1)[0]

    assert product(torch.ones(2, 65535), torch.ones(65535, 2)).unique().tolist() == [65535]
    assert product(torch.ones(2, 2), torch.ones(65536, 2).t()).unique().tolist() == [2]
    for shapes in [(2, 65536), (65536, 2)], [(2, 2), (2, 65536)]:
        with pytest.raises(RuntimeError, match="above 65535"):
            product(*map(torch.ones, shapes))


def test_grouped_matmul_bounds_the_groups():
    def product(groups):
        x, weight = torch.ones(groups, 2).npu(), torch.ones(groups, 2, 2).npu()
        ends = torch.arange(1, groups + 1).npu()
        return npu.npu_grouped_matmul([x], [weight], group_list=ends, group_type=0, split_item=2)[0]

    assert product(1024).unique().tolist() == [2]
    with pytest.raises(RuntimeError, match="above 1024 groups"):
        product(1025)


def test_permute_bounds_the_indices():
    indices = torch.zeros(1, 1, dtype=torch.int32, device="npu").expand(2**15, 512)
    with pytest.raises(RuntimeError, match="so many indices"):
        npu.npu_moe_token_permute(randn(2**15, 1), indices)


def run_each_but(lacking):
    x = randn(1, 1, 32, 64, dtype=torch.float16)
    calls = {
        "attention": lambda: npu.npu_fusion_attention(x, x, x, 1, "BNSD")[0],
        "swiglu": lambda: npu.npu_swiglu(x),
        "geglu": lambda: npu.npu_geglu(x)[0],
        "grouped": lambda: npu.npu_grouped_matmul([x[0, 0]], [x[0, 0].t()], group_type=-1)[0],
    }
    for name, call in calls.items():
        if name in lacking:
            with pytest.raises(RuntimeError, match="this operator is not supported"):
                call()
        else:
            assert call().cpu().isfinite().all()


@pytest.mark.parametrize(
    ("chip", "lacking"),
    [
        ("Ascend910A", ["attention", "swiglu", "geglu", "grouped"]),
        ("Ascend310P3", ["attention"]),
        ("Ascend950", []),
    ],
)
def test_older_chips_lack_kernels(chip, lacking):
    with use_chip(chip):
        run_each_but(lacking)


@use_chip("Ascend910B4-1")
def test_the_910b4_1_has_64_gb():
    assert 60 << 30 < torch.npu.get_device_properties(0).total_memory <= 64 << 30
