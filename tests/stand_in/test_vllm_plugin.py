"""What vllm-ascend needs besides torch_npu's operators. tests/libraries/vllm runs vLLM itself."""

import importlib
import itertools
import os
import sys
from importlib.metadata import entry_points

import pytest
import torch
from torch.nn import functional as F

import torchnpu_sim
from support import found, isolated
from support.fused import assert_near, randn
from support.launcher import CLEAN, SITE, stand_in
from support.reference import assert_refused, opcheck

EXTENSION = "vllm_ascend.vllm_ascend_C"
ops = torch.ops._C_ascend


def load_plugin(folder=None):
    """As vLLM does. With a folder, an empty vllm-ascend is installed there."""
    sys.path.insert(0, str(SITE))
    if folder is not None:
        (folder / "vllm_ascend").mkdir()
        sys.path.insert(0, str(folder))
    (plugin,) = entry_points(group="vllm.general_plugins", name="torchnpu_sim")
    plugin.load()()
    plugin.load()()


@isolated()
def test_the_plugin_offers_the_extension_only_to_vllm_ascend(tmp_path):
    load_plugin()
    assert EXTENSION not in sys.modules
    assert not hasattr(ops, "moe_gating_top_k")
    load_plugin(tmp_path)
    assert not hasattr(importlib.import_module(EXTENSION), "init_module")  # so no sleep mode
    assert ops.moe_gating_top_k.default.__module__ == "torch._ops._C_ascend"
    assert not hasattr(ops, "__wrapped__")
    assert os.environ["VLLM_USE_AOT_COMPILE"] == "0"
    with pytest.raises(AttributeError, match=r"_C_ascend\.mla_preprocess: .* does not simulate"):
        ops.mla_preprocess()
    assert found("unsimulated") == [("torch.ops._C_ascend.mla_preprocess", 1)]
    assert not torch.npu.is_initialized()


@isolated()
def test_names_that_are_only_imported_raise_when_used():
    stand_in("op_plugin.atb._atb_ops")._register_atb_extensions()
    assert torch._C._dispatch_has_kernel("atb::_npu_matmul_add_fp32")
    dynamic_profile = stand_in("profiler.dynamic_profile")
    memcpy = importlib.import_module("acl.rt").memcpy
    assert not torchnpu_sim.report().findings
    with pytest.raises(NotImplementedError, match=r"acl\.rt\.memcpy"):
        memcpy(0, 0, 0, 0, 1)
    with pytest.raises(NotImplementedError, match="NPUPluggableAllocator"):
        torch.npu.memory.NPUPluggableAllocator("allocator.so", "allocate", "free")
    with pytest.raises(AttributeError, match="does not simulate"):
        dynamic_profile.step()
    assert len(found("unsimulated")) == 3


@isolated(**CLEAN)
def test_norms_and_gating(tmp_path):
    load_plugin(tmp_path)
    for dtype in torch.float16, torch.float32:
        x1, x2, gamma, beta = (randn(*shape, dtype=dtype) for shape in [(3, 8), (3, 8), (8,), (8,)])
        normed = F.rms_norm((x1 + x2).cpu().double(), (8,), eps=1e-3)
        y, rstd, total = ops.npu_add_rms_norm_bias(x1, x2, gamma, beta, 1e-3)
        assert torch.equal(total, x1 + x2)
        assert_near(total * rstd, normed)
        assert_near(y, normed * gamma.cpu() + beta.cpu())
        assert_near(ops.npu_add_rms_norm_bias(x1, x2, gamma, None, 1e-3)[0], normed * gamma.cpu())
        assert_near(
            ops.npu_gemma_rms_norm(total, gamma, 1e-3)[0], normed * (1 + gamma.cpu().double())
        )
    assert_refused(r"beta must have shape \[8\]", ops.npu_add_rms_norm_bias, x1, x2, gamma, x1)

    scores = x1.cpu().double().softmax(1)
    chosen = (scores + beta.cpu()).topk(2).indices
    weights, experts, _ = ops.moe_gating_top_k(x1, 2, 1, 1, 0, 1, 0, False, 2.5, 1e-20, beta)
    assert experts.tolist() == chosen.tolist()
    assert_near(weights, 2.5 * F.normalize(scores.gather(1, chosen), p=1))


@isolated(**CLEAN)
def test_lora(tmp_path):
    load_plugin(tmp_path)
    a, b = randn(3, 1, 8, 32, dtype=torch.half), randn(3, 16, 8, dtype=torch.half)
    for _, by_runs in itertools.product(range(5), (False, True)):
        lengths, adapters = torch.randint(0, 4, (4,)), torch.randint(-1, 3, (4,))
        of_rows = [*adapters.repeat_interleave(lengths).tolist(), -1]
        x, y = (randn(len(of_rows), size, dtype=torch.half) for size in (32, 24))
        low = randn(len(of_rows), 8)
        expected_low, expected_y = low.cpu().double(), y.cpu().double()
        for row, adapter in enumerate(of_rows):
            if adapter >= 0:
                expected_low[row] = 0.5 * a[adapter, 0].cpu().double() @ x[row].cpu().double()
                expected_y[row, 4:20] += b[adapter].cpu().double() @ expected_low[row]
        if by_runs:
            shrink, expand, which = (
                ops.sgmv_shrink,
                ops.sgmv_expand,
                [adapters.npu(), lengths.npu()],
            )
        else:
            shrink, expand, which = ops.bgmv_shrink, ops.bgmv_expand, [torch.tensor(of_rows).npu()]
        shrink(x, a, *which, low, 0.5)
        assert expand(low, b, *which, y, 4, 16).data_ptr() == y.data_ptr()
        assert_near(low, expected_low)
        assert_near(y, expected_y)

    opcheck(ops.sgmv_expand, low, b, *which, y, 4, 16)
    indices = torch.full((len(x),), 3, device="npu")
    assert_refused("indices has 3", ops.bgmv_shrink, x, a, indices, low, 1.0, by_value=True)
    assert_refused("weight must have shape", ops.bgmv_shrink, x, b, indices, low, 1.0)
    assert_refused(r"\[9, 25\) is not within", ops.bgmv_expand, low, b, indices, y, 9, 16)
    assert_refused("x must be float32", ops.bgmv_expand, low.half(), b, indices, y, 4, 16)
