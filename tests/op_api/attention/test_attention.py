import functools
import itertools
import resource

import pytest
import torch
import torch.nn.functional as F

from support import isolated, run_isolated
from support.fused import FLOATS, assert_matches, assert_near, compressed_mask, npu, randn

attention = npu.npu_fusion_attention
triangle = functools.cache(compressed_mask)

# From BNSD to each layout.
LAYOUTS = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "sbh": lambda x: x.permute(2, 0, 1, 3).flatten(2),
}


def logits(q, k, scale=1.0, pse=0, dropped=None):
    scores = scale * (q @ k.repeat_interleave(q.shape[-3] // k.shape[-3], -3).mT + pse)
    return scores if dropped is None else scores.masked_fill(dropped, -torch.inf)


def formula(q, k, v, sink=None, factors=1, **options):
    weights = logits(q, k, **options).exp()
    total = weights.sum(-1, keepdim=True) + (0 if sink is None else sink.exp()[:, None, None])
    weights = weights / total.masked_fill(total == 0, 1) * factors
    return weights @ v.repeat_interleave(q.shape[-3] // v.shape[-3], -3)


def outside_band(queries, keys, mode, pre=0, following=0):
    distance = torch.arange(keys) - torch.arange(queries)[:, None]
    distance -= 0 if mode == 2 else keys - queries
    return (distance < -pre) | (distance > following) if mode == 4 else distance > 0


def qkv(queries=5, keys=7, dtype=torch.float32):
    """Two sequences, with four query heads on two key heads."""
    shapes = (2, 4, queries, 8), (2, 2, keys, 8), (2, 2, keys, 6)
    return [randn(*shape, dtype=dtype) for shape in shapes]


def bnsd(q, k, v, **options):
    return attention(q, k, v, q.shape[1], "BNSD", **options)[0]


def assert_like_formula(inputs, options, **formula_options):
    ours = functools.partial(bnsd, **options)
    assert_matches(ours, functools.partial(formula, **formula_options), *inputs)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, dtype):
    arrange = LAYOUTS[layout]
    assert_matches(
        lambda *xs: attention(*map(arrange, xs), 4, layout, scale=0.3)[0],
        lambda *xs: arrange(F.scaled_dot_product_attention(*xs, scale=0.3, enable_gqa=True)),
        *qkv(dtype=dtype),
    )


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8])
@pytest.mark.parametrize("lead", [(2, 4), (2, 1), (1, 1), ()])
def test_full_masks_drop_where_true_and_a_masked_row_is_zero(lead, dtype):
    dropped = torch.rand(*lead, 5, 7) < 0.4
    dropped[..., 2, :] = True
    assert_like_formula(qkv(), {"atten_mask": dropped.to(dtype).npu()}, dropped=dropped)


def test_an_inverted_additive_mask_differs_from_sdpa():
    """huggingface/diffusers issue 14397."""
    q, k, v = qkv()
    additive = torch.zeros(5, 7).index_fill_(1, torch.tensor([5, 6]), -10000)
    sdpa = F.scaled_dot_product_attention(
        q.cpu(), k.cpu(), v.cpu(), additive, scale=1, enable_gqa=True
    )
    mistaken = bnsd(q, k, v, atten_mask=~additive.npu().bool())
    assert (mistaken.cpu() - sdpa).abs().max() > 0.5
    assert_near(mistaken, formula(q.cpu(), k.cpu()[:, :, 5:], v.cpu()[:, :, 5:]))
    assert_near(bnsd(q, k, v, atten_mask=additive.npu().bool()), sdpa)


@pytest.mark.parametrize(("queries", "keys"), [(5, 7), (7, 5), (1, 9), (300, 140), (140, 300)])
@pytest.mark.parametrize(
    ("mode", "pre", "following"), [(2, 1, 1), (3, 1, 1), (4, 2, 1), (4, 3, -1), (4, 2**63 - 1, 0)]
)
def test_sparse_modes(queries, keys, mode, pre, following):
    options = {"sparse_mode": mode, "pre_tockens": pre, "next_tockens": following}
    dropped = outside_band(queries, keys, mode, pre, following)
    assert_like_formula(qkv(queries, keys), {"atten_mask": triangle(), **options}, dropped=dropped)


@pytest.mark.parametrize("mode", range(7))
def test_without_a_mask_the_mode_and_windows_are_ignored(mode):
    assert_like_formula(qkv(), {"sparse_mode": mode, "pre_tockens": 0, "next_tockens": 0})


def use_windows():
    inputs, causal = qkv(), outside_band(5, 7, 2).npu()
    expected = bnsd(*inputs, atten_mask=causal, pre_tockens=4, next_tockens=0)
    assert torch.equal(bnsd(*inputs, atten_mask=causal, pre_tockens=3, sparse_mode=1), expected)
    print("too narrow from here", flush=True)
    for _ in range(2):
        assert torch.equal(bnsd(*inputs, atten_mask=causal, pre_tockens=3), expected)


def test_a_mask_that_exceeds_the_windows_of_mode_0_warns_once():
    parts = run_isolated(use_windows).split("too narrow from here")
    assert [part.count("unreliable") for part in parts] == [0, 1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("shape", [(2, 4, 130, 7), (2, 4, 1, 7), (1, 4, 130, 7)])
def test_pse_is_scaled_and_the_sink_is_not(shape, dtype):
    assert_matches(
        lambda q, k, v, pse, sink: bnsd(q, k, v, pse=pse, sink=sink, scale=0.3),
        lambda q, k, v, pse, sink: formula(q, k, v, pse=pse, sink=sink, scale=0.3),
        *qkv(130, dtype=dtype),
        randn(*shape, dtype=dtype),
        randn(4),
    )


def test_heads_that_span_several_slabs():
    dropped = torch.rand(2, 4, 3, 40000) < 0.5
    mask = dropped.npu()
    assert_matches(
        lambda q, k, v, pse, sink: bnsd(q, k, v, pse=pse, sink=sink, atten_mask=mask),
        lambda q, k, v, pse, sink: formula(q, k, v, pse=pse, sink=sink, dropped=dropped),
        *qkv(3, 40000),
        randn(1, 4, 3, 40000),
        randn(4),
    )


def statistics(scores):
    maximum = scores.amax(-1, keepdim=True)
    total = (scores - maximum).exp().sum(-1, keepdim=True)
    return [each.expand(*each.shape[:-1], 8) for each in (maximum, total)]


def test_the_other_results():
    q, k, v = qkv(dtype=torch.float16)
    options = {"atten_mask": triangle(), "sparse_mode": 3, "seed": 11, "offset": 12}
    results = attention(q.requires_grad_(), k, v, 4, "BNSD", **options)
    scores = logits(q.cpu().double(), k.cpu().double(), dropped=outside_band(5, 7, 3))
    for actual, expected in zip(results[1:3], statistics(scores), strict=True):
        assert (actual.dtype, actual.requires_grad) == (torch.float32, False)
        assert_near(actual, expected)
    assert (results[3].shape, results[3].dtype) == ((0,), torch.float16)
    assert results[4:] == (11, 12, 2 * 4 * 5 * 7)


def sequences(tensor, ends):
    return [tensor[a:b].transpose(0, 1) for a, b in itertools.pairwise([0, *ends])]


@pytest.mark.parametrize("order", ["", "TND"])
@pytest.mark.parametrize("mode", [None, 0, 2, 3, 4])
def test_packed_sequences(mode, order):
    q_ends, kv_ends = [2, 2, 7, 8, 11], [4, 5, 8, 8, 14]  # one has no queries, and one no keys
    full = torch.rand(5, 6) < 0.3
    options = {"actual_seq_qlen": [*q_ends, 0], "actual_seq_kvlen": [*kv_ends, 0]}
    if mode is not None:
        options |= {"sparse_mode": mode, "atten_mask": triangle() if mode else full.npu()}
    if mode == 4:
        options |= {"pre_tockens": 1, "next_tockens": 2}

    def one_by_one(q, k, v):
        parts = []
        for each in zip(
            sequences(q, q_ends), sequences(k, kv_ends), sequences(v, kv_ends), strict=True
        ):
            rows, keys = each[0].shape[1], each[1].shape[1]
            dropped = outside_band(rows, keys, mode, 1, 2) if mode else full[:rows, :keys]
            parts.append(formula(*each, dropped=None if mode is None else dropped).transpose(0, 1))
        return torch.cat([*parts, torch.zeros(1, 4, 6)])  # the last row is in no sequence

    assert_matches(
        lambda *xs: attention(*xs, 4, "TND", softmax_layout=order, **options)[0],
        one_by_one,
        *(randn(12, 4, 8), randn(15, 2, 8), randn(15, 2, 6)),
    )


@pytest.mark.parametrize("order", ["", "TND"])
def test_packed_statistics_are_head_major_unless_asked(order):
    x, ends = randn(5, 3, 4), [2, 5]
    options = {"actual_seq_qlen": ends, "actual_seq_kvlen": ends, "softmax_layout": order}
    results = attention(x, x, x, 3, "TND", **options)
    blocks = zip(*(statistics(logits(s, s)) for s in sequences(x.cpu(), ends)), strict=True)
    for actual, parts in zip(results[1:3], blocks, strict=True):
        flat = [(part.transpose(0, 1) if order else part).flatten() for part in parts]
        assert_near(actual, torch.cat(flat).view(5, 3, 8))
    assert results[6] == 3 * (2 * 2 + 3 * 3)


def test_backward_trusts_the_statistics_as_ring_attention_needs():
    q, k, v = (x.requires_grad_() for x in qkv())
    out, maximum, total, *_ = attention(q, k, v, 4, "BNSD")
    dy = torch.randn_like(out)
    dk = torch.autograd.grad(out, k, dy)[0]
    saved = {"softmax_max": maximum, "softmax_sum": total, "attention_in": out}
    part = npu.npu_fusion_attention_grad(q, k[:, :, 3:], v[:, :, 3:], dy, 4, "BNSD", **saved)
    assert_near(part[1], dk.cpu()[:, :, 3:])


def drawn_decisions(queries, keys):
    """With equal scores and the identity as values, the result shows what dropout kept."""
    q, k, _ = qkv(queries, keys)
    q, k = (F.pad(x, (0, keys - 8)) * 0 for x in (q, k))
    return bnsd(q, k, torch.eye(keys).expand(2, 2, -1, -1).npu(), keep_prob=0.7).cpu() > 0


def test_dropout_follows_the_seed_in_forward_and_backward():
    inputs = qkv(150, 33)
    torch.npu.manual_seed(2**63 + 5)
    kept, later = drawn_decisions(150, 33), drawn_decisions(150, 33)
    assert kept.float().mean().item() == pytest.approx(0.7, abs=0.01)
    for one, other in (kept, later), kept, kept.transpose(0, 1)[:2]:
        assert (one & other).float().mean().item() == pytest.approx(0.49, abs=0.02)
    torch.npu.manual_seed(2**63 + 5)
    options = {"keep_prob": 0.7, "atten_mask": triangle(), "sparse_mode": 4, "pre_tockens": 5}
    dropped = outside_band(150, 33, 4, 5, 1000)
    assert_like_formula(inputs, options, factors=kept / 0.7, dropped=dropped)


def test_drawn_dropout_returns_the_generators_state():
    inputs = qkv()
    torch.npu.manual_seed(7)
    first, second = (attention(*inputs, 4, "BNSD", keep_prob=0.5, seed=1)[4:6] for _ in range(2))
    assert (first, second) == ((7, 0), (7, 4))


def test_a_given_dropout_mask():
    kept = torch.rand(2, 4, 5, 7) < 0.5
    packed = (kept.view(-1, 8) << torch.arange(8)).sum(1).to(torch.uint8)
    assert_like_formula(qkv(), {"keep_prob": 0.5, "dropout_mask": packed.npu()}, factors=kept * 2)


@pytest.mark.parametrize(("queries", "keys"), [(0, 3), (3, 0)])
def test_empty_sequences(queries, keys):
    assert_like_formula(qkv(queries, keys), {})


@isolated()
def test_long_sequences_need_little_host_memory():
    torch.set_num_threads(1)
    x = randn(1, 1, 8192, 4).requires_grad_()  # all its scores would take 256 MiB
    bnsd(*[x[:, :, :256]] * 3).sum().backward()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    bnsd(x, x, x, scale=0.1).sum().backward()
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 64 * 1024


def mask(*shape):
    return torch.zeros(shape, dtype=torch.bool).npu()


def packed(q_ends, kv_ends, **options):
    x = randn(5, 4, 8)
    lengths = {"actual_seq_qlen": q_ends, "actual_seq_kvlen": kv_ends}
    return {"query": x, "key": x, "value": x, "input_layout": "TND", **lengths, **options}


def call_with(changes):
    arguments = dict(zip(("query", "key", "value"), qkv(), strict=True))
    return attention(**arguments | {"head_num": 4, "input_layout": "BNSD"} | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: {"head_num": 0}, "head_num must be positive"),
        (lambda: {"head_num": 2}, "query's number of heads"),
        (lambda: {"input_layout": "NBSD"}, "input_layout must be"),
        (lambda: {"input_layout": "BSH"}, "query must have rank 3"),
        (lambda: {"keep_prob": 0.0}, "keep_prob must be in"),
        (lambda: {"keep_prob": float("nan")}, "keep_prob must be in"),
        (lambda: {"sparse_mode": 7}, "sparse_mode must be 0 to 6"),
        (lambda: {"softmax_layout": "TND"}, "softmax_layout must be"),
        (lambda: {"key": randn(2, 3, 7, 8)}, "must divide"),
        (lambda: {"key": randn(2, 2, 7, 4)}, "share B and D"),
        (lambda: {"key": randn(2, 2, 7, 8).half()}, "key must have the first argument's dtype"),
        (lambda: {"key": None}, "key must be a tensor"),
        (lambda: {"value": randn(2, 2, 6, 8)}, "share B, N and S"),
        (lambda: {"value": randn(2, 2, 7, 9)}, "value head size.* on Ascend910B2"),
        (lambda: {"atten_mask": mask(2, 4, 1, 7)}, "atten_mask must have shape"),
        (lambda: {"atten_mask": randn(5, 7)}, "bool or uint8"),
        (lambda: {"atten_mask": mask(5, 7).cpu()}, "same device"),
        (lambda: {"atten_mask": mask(5, 7), "sparse_mode": 2}, r"\[2048, 2048\]"),
        (lambda: {"atten_mask": ~triangle(), "sparse_mode": 3}, "exactly above the diagonal"),
        (lambda: {"atten_mask": mask(2048, 2048), "sparse_mode": 3}, "exactly above the diagonal"),
        (
            lambda: {
                "atten_mask": triangle(),
                "sparse_mode": 4,
                "pre_tockens": -2,
                "next_tockens": 1,
            },
            "empty band",
        ),
        (lambda: {"pse": randn(2, 1, 5, 7)}, "pse must have shape"),
        (lambda: {"sink": randn(4).half()}, "sink must be Float"),
        (lambda: {"dropout_mask": mask(34).byte(), "keep_prob": 0.5}, "each of 280 scores"),
        (lambda: packed(None, None), "needs actual_seq_qlen"),
        (lambda: packed([5], [2, 5]), "equally long"),
        (lambda: packed([3, 2], [2, 5]), "actual_seq_qlen must hold cumulative ends"),
        (lambda: packed([2, 5], [2, 6]), "actual_seq_kvlen must hold cumulative ends"),
        (lambda: packed([5], [5], sparse_mode=5), "but not 5"),
        (lambda: packed([2, 5], [2, 5], atten_mask=mask(5, 5)), "max Sq"),
        (
            lambda: dict.fromkeys(("query", "key", "value"), randn(1).expand(1, 4, 2**40, 8)),
            "overflows",
        ),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(RuntimeError, match=message) as caught:
        call_with(changes())
    assert caught.type is RuntimeError


@pytest.mark.parametrize(
    "changes",
    [
        lambda: {"atten_mask": mask(2, 1, 5, 7), "sparse_mode": 5, "prefix": [1, 1]},
        lambda: packed([5], [5], atten_mask=triangle(), sparse_mode=7),
        lambda: packed([5], [5], pse=randn(1, 4, 5, 5)),
        lambda: {"query": randn(2, 4, 1025, 8), "pse": randn(1, 4, 1024, 7)},
    ],
)
def test_the_simulators_limits(changes):
    with pytest.raises(NotImplementedError, match="limit of the simulator, not of the chip"):
        call_with(changes())
