"""The calls that transformers and diffusers make, through their own code."""

import itertools

import pytest
import torch
import torch.nn.functional as F

from support.fused import assert_matches, npu, randn

pytestmark = pytest.mark.slow  # importing the libraries takes seconds


def with_operator(monkeypatch, name):
    module = pytest.importorskip(name)
    monkeypatch.setattr(module, "npu_fusion_attention", npu.npu_fusion_attention, raising=False)
    return module


def sdpa(q, k, v, causal=False, mask=None):
    """On (B)SND, with the causal mask aligned to the last key."""
    if causal:
        queries, keys = q.shape[-3], k.shape[-3]
        mask = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
    heads_first = (x.transpose(-2, -3) for x in (q, k, v))
    return F.scaled_dot_product_attention(*heads_first, mask, enable_gqa=True).transpose(-2, -3)


@pytest.mark.parametrize("causal", [False, True])
def test_transformers_flash_attention(monkeypatch, causal):
    flash = with_operator(monkeypatch, "transformers.integrations.npu_flash_attention")
    q, k, v = randn(2, 3, 4, 8), randn(2, 5, 2, 8), randn(2, 5, 2, 8)
    assert_matches(
        lambda *xs: flash.npu_flash_attn_func(*xs, causal=causal),
        lambda *xs: sdpa(*xs, causal),
        *(q, k, v),
    )
    bounds = [0, 3, 4, 10]
    ends = torch.tensor(bounds, dtype=torch.int32).npu()
    assert_matches(
        lambda *xs: flash.npu_flash_attn_varlen_func(*xs, ends, ends, causal=causal),
        lambda *xs: torch.cat(
            [sdpa(*(x[a:b] for x in xs), causal) for a, b in itertools.pairwise(bounds)]
        ),
        *(randn(10, 4, 8), k.flatten(0, 1), v.flatten(0, 1)),
    )


@pytest.mark.parametrize("shape", [(2, 5), (2, 1, 1, 5)])
def test_diffusers_attention_backend(monkeypatch, shape):
    dispatch = with_operator(monkeypatch, "diffusers.models.attention_dispatch")
    kept = torch.arange(5) < torch.tensor([[3], [5]])
    assert_matches(
        lambda *xs: dispatch._native_npu_attention(*xs, kept.view(shape).npu()),
        lambda *xs: sdpa(*xs, mask=kept.view(2, 1, 1, 5)),
        *(randn(2, length, 4, 8, dtype=torch.bfloat16) for length in (3, 5, 5)),
    )
