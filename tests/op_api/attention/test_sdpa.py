"""scaled_dot_product_attention: the chip's choice of path, its rules, and its memory."""

from functools import partial

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as sdpa
from torch.utils.checkpoint import checkpoint

from support import assert_bit_equal, found, isolated, run_isolated
from support.fused import FLOATS, assert_matches, assert_near, npu, randn
from support.ranks import LOOPBACK
from torchnpu_sim import _C

MIB = 1 << 20


def formula(q, k, v, mask=None, is_causal=False):
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    scores = q @ k.mT / q.shape[-1] ** 0.5
    if is_causal:
        mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if mask is not None:
        scores = scores.masked_fill(~mask, -torch.inf)
    return scores.softmax(-1) @ v


def is_fused(q, k=None, **options):
    k = q if k is None else k
    return "npu__scaled_dot_product" in sdpa(q.requires_grad_(), k, k, **options).grad_fn.name()


def heads_first():
    return randn(2, 8, 4, 16).transpose(1, 2).requires_grad_()


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("value_size", [8, 4], ids=["flash", "tiled"])
@pytest.mark.parametrize("mask", [None, "causal", (5, 7), (2, 1, 1, 7), (4, 5, 7), (2, 1, 5, 7)])
def test_values_and_gradients_with_grouped_heads(mask, value_size, dtype):
    options, kept = {"is_causal": mask == "causal"}, None
    if isinstance(mask, tuple):
        kept = torch.rand(mask) < 0.6
        kept[..., 0] = True
    assert_matches(
        lambda *xs: sdpa(*xs, None if kept is None else kept.npu(), **options),
        lambda *xs: formula(*xs, kept, **options),
        randn(2, 4, 8, 5, dtype=dtype).mT,
        randn(2, 2, 7, 8, dtype=dtype),
        randn(2, 2, 7, value_size, dtype=dtype),
    )


@pytest.mark.parametrize("shape", [(5, 2, 3000, 64), (2, 3, 9000, 64)], ids=["samples", "heads"])
def test_a_large_call_goes_in_parts(shape):
    batch, heads, keys, size = shape
    kept = torch.rand(batch, 2 * heads, 2, keys) < 0.5
    assert_matches(
        lambda *xs: sdpa(*xs, kept.npu()),
        lambda *xs: formula(*xs, kept),
        randn(batch, 2 * heads, 2, size),
        randn(*shape),
        randn(*shape),
    )


@pytest.mark.parametrize("dropout_p", [0, 0.5])
def test_a_row_that_sees_no_key_gives_zeros(dropout_p):
    q = randn(1, 2, 3, 4).requires_grad_()
    kept = torch.tensor([[True], [False], [True]]).expand(3, 3).npu()
    out = sdpa(q, q, q, kept, dropout_p)
    out.sum().backward()
    assert not out[:, :, 1].any()
    assert q.grad.isfinite().all()


@pytest.mark.parametrize("is_causal", [False, True])
def test_dropout_is_seeded_and_backward_repeats_it(is_causal):
    q, k, v = (randn(2, 2, 32, 32) for _ in range(3))

    def attend(*inputs):
        torch.manual_seed(1)
        return sdpa(*inputs, dropout_p=0.25, is_causal=is_causal)

    eye = torch.eye(32).expand_as(v)
    weights = formula(q.cpu(), k.cpu(), eye, is_causal=is_causal)
    kept = attend(q, k, eye.npu()).cpu() != 0
    assert 0.7 < kept.sum() / (weights != 0).sum() < 0.8
    assert_matches(
        attend,
        lambda q, k, v: (formula(q, k, eye.double(), is_causal=is_causal) * kept / 0.75) @ v,
        *(q, k, v),
    )
    assert not torch.equal(attend(q, k, v), sdpa(q, k, v, dropout_p=0.25, is_causal=is_causal))


def test_results_and_gradients_are_contiguous():
    q, k, v = (heads_first() for _ in range(3))
    out = sdpa(q, k, v)
    assert all(x.is_contiguous() for x in (out, *torch.autograd.grad(out.sum(), (q, k, v))))
    with torch.inference_mode():
        assert sdpa(q, k, v).is_contiguous()


def test_the_choice_of_path():
    half = partial(randn, dtype=torch.float16)
    assert is_fused(half(1, 2, 3, 6))
    assert is_fused(randn(1, 2, 3, 8))
    assert not is_fused(randn(1, 2, 3, 6))
    assert not is_fused(half(2, 3, 8))
    assert is_fused(half(1, 1, 1, 512))
    assert not is_fused(half(1, 1, 1, 513))
    assert is_fused(half(1, 2048, 1, 2))
    assert not is_fused(half(1, 2049, 1, 2))
    assert is_fused(half(1, 2, 3, 8), attn_mask=half(3, 3) > 0, dropout_p=0.5)
    assert not is_fused(half(1, 2, 3, 8), attn_mask=half(3, 3))
    assert not is_fused(half(1, 1, 3, 8), half(1, 2, 3, 8))


def test_the_math_path_gives_the_cpus_values():
    kept = torch.rand(5, 5) < 0.8
    for mask in kept, torch.randn(5, 5):
        assert_matches(
            lambda *xs, mask=mask: sdpa(*xs, mask.npu()),
            lambda *xs, mask=mask: sdpa(*xs, mask if mask is kept else mask.double()),
            *(randn(2, 5, 6) for _ in range(3)),
        )


def test_only_the_fused_path_groups_heads_unasked():
    q, k = randn(1, 4, 3, 8), randn(1, 2, 3, 8)
    with pytest.raises(RuntimeError, match="must match the size"):
        sdpa(q, k, k, q.new_zeros(3, 3))
    assert_near(sdpa(q, k, k), sdpa(q, k, k, q.new_zeros(3, 3), enable_gqa=True).cpu())


@isolated()
def test_sdpa_kernel_counts_only_in_the_compatible_implementation():
    q = randn(1, 2, 3, 8)
    for backend in SDPBackend.MATH, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION:
        with sdpa_kernel(backend):
            _C.set_compatible_impl(False)
            assert is_fused(q, dropout_p=0.1)
            _C.set_compatible_impl(True)
            assert is_fused(q, dropout_p=0.1) == (backend != SDPBackend.MATH)
    assert is_fused(randn(1, 1, 1, 256))
    assert not is_fused(randn(1, 1, 1, 260))


REFUSED = {
    "attn_mask of torch.float32": lambda q: sdpa(q, q, q, q.new_zeros(8, 8, dtype=torch.float32)),
    "with is_causal=True": lambda q: sdpa(q, q, q, q.new_ones(8, 8).bool(), is_causal=True),
    "value head size above": lambda q: sdpa(q, q, q.repeat(1, 1, 1, 2)),
    "attn_mask of rank 1": lambda q: sdpa(q, q, q, q.new_ones(8).bool()),
    "dropout_p of 1": lambda q: sdpa(q, q, q, dropout_p=1),
}


def call_refused(message):
    return REFUSED[message](randn(1, 2, 8, 16, dtype=torch.bfloat16))


@isolated()
def test_refusals():
    for message in REFUSED:
        with pytest.raises(RuntimeError, match=message):
            call_refused(message)
    assert found("refusal") == [("aten::scaled_dot_product_attention", 1)] * len(REFUSED)


def test_their_near_inputs_pass():
    q = randn(1, 2, 8, 16, dtype=torch.bfloat16)
    expected = formula(*[q.cpu().double()] * 3)
    assert_near(sdpa(q, q, q.repeat(1, 1, 1, 2), q.new_zeros(8))[..., :16], expected)
    assert not sdpa(q, q, q, q.new_zeros(8, 8), dropout_p=1).any()
    with torch.autocast("npu", torch.bfloat16):
        assert_near(sdpa(q, q, q.float(), q.new_zeros(8, 8, dtype=torch.float32)), expected)


def test_bad_arguments():
    q = randn(1, 2, 8, 16)
    for message, arguments in {
        "same dtype": (q, q.half(), q),
        "same device": (q, q, q, torch.ones(8, 8, dtype=torch.bool)),
        "must share B and D": (q, q[..., :8], q[..., :8]),
        "must share B, N and S": (q, q, q[:, :, :4]),
        "expanded size": (q, q, q, q.new_ones(8, 7).bool()),
    }.items():
        with pytest.raises(RuntimeError, match=message):
            sdpa(*arguments)


@pytest.mark.parametrize(("queries", "keys"), [(0, 3), (3, 0)])
def test_empty_sequences(queries, keys):
    q, k = torch.randn(1, 2, queries, 4), torch.randn(1, 2, keys, 4)
    assert_bit_equal(sdpa(q.npu(), k.npu(), k.npu()), sdpa(q, k, k))


@isolated()
def test_a_broadcast_batch_is_computed_and_reported():
    q, k = randn(2, 2, 3, 4), randn(1, 2, 3, 4)
    expected = sdpa(q, *[k.expand_as(q)] * 2).cpu()
    assert found("divergence") == []
    assert_near(sdpa(q, k, k), expected)
    assert found("divergence") == [("aten::scaled_dot_product_attention", 1)]


@isolated(TORCHNPU_SIM_CHIP="ideal")
def test_the_ideal_chip_is_the_cpu():
    for message in REFUSED.keys() - {"attn_mask of rank 1"}:  # which the CPU rejects too
        assert call_refused(message).isfinite().all()
    q = heads_first()
    out, expected = sdpa(q, q, q), sdpa(*[q.cpu()] * 3)
    assert_bit_equal(out, expected)
    assert out.stride() == expected.stride()


def memory_in_mib(**options):
    """Above the inputs: forward's peak, what it keeps, and backward's peak."""
    q, k, v, grad = (randn(1, 8, 1024, 64, dtype=torch.float16) for _ in range(4))

    def requested(which):
        return torch.npu.memory_stats()[f"requested_bytes.all.{which}"]

    before = requested("current")
    torch.npu.reset_peak_memory_stats()
    out = sdpa(q.requires_grad_(), k.requires_grad_(), v.requires_grad_(), **options)
    figures = [requested("peak"), requested("current")]
    torch.npu.reset_peak_memory_stats()
    out.backward(grad)
    figures.append(requested("peak"))
    return [round((each - before) / MIB, 1) for each in figures]


@isolated()
def test_memory_of_the_fused_path():
    # The result and each gradient take 1 MiB, the statistics 0.5, and a bit for each score 1.
    assert memory_in_mib() == [1.5, 1.5, 4.5]
    assert memory_in_mib(dropout_p=0.1) == [2.5, 1.5, 5.5]
    assert memory_in_mib(is_causal=True) == [8, 5.5, 8.5]
    padding = torch.ones(1, 1, 1, 1024, dtype=torch.bool, device="npu")
    assert memory_in_mib(attn_mask=padding) == [9.5, 9.5, 12.5]
    assert memory_in_mib(attn_mask=padding.expand(1, 1, 1024, 1024)) == [2.5, 2.5, 5.5]


@isolated(TORCHNPU_SIM_CHIP="Ascend950")
def test_ascend950_draws_dropout_inside_the_kernel():
    assert memory_in_mib(dropout_p=0.1) == [1.5, 1.5, 4.5]


def assert_stores_the_scores(masked):
    mask = torch.zeros(1024, 1024, dtype=torch.float16, device="npu") if masked else None
    peak, kept, _ = memory_in_mib(attn_mask=mask)
    assert peak > 64
    assert 32 < kept < 64


@pytest.mark.parametrize(
    ("chip", "masked"), [("Ascend910B2", True), ("Ascend910A", False), ("Ascend310P3", False)]
)
def test_memory_of_the_math_path(chip, masked):
    run_isolated(assert_stores_the_scores, masked, env={"TORCHNPU_SIM_CHIP": chip})


def flattened(q, **options):
    return sdpa(q, q, q, **options).view(8, 8, 16)


@pytest.mark.parametrize("options", [{"is_causal": True}, {"dropout_p": 0.3}], ids=str)
@pytest.mark.parametrize(
    "wrap",
    [
        partial(torch.compile, fullgraph=True, dynamic=True),
        lambda function: partial(checkpoint, function, use_reentrant=False),
    ],
    ids=["compiled", "checkpointed"],
)
def test_graphs_give_the_eager_results(wrap, options):
    q, results = heads_first(), []
    torch.compiler.reset()
    for function in flattened, wrap(flattened):
        torch.manual_seed(1)
        out = function(q, **options)
        results.append((out, *torch.autograd.grad(out.square().sum(), q)))
    torch.testing.assert_close(*results)


@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_dynamo_leaves_the_routing_alone_in_code_that_it_skips():
    def attend(q):
        return sdpa(q, q, q)

    graphs, q = [], heads_first()
    skipped = torch.compiler.disable(attend, recursive=False)
    torch.compiler.reset()
    out = torch.compile(
        lambda q: skipped(q), backend=lambda graph, _: graphs.append(graph) or graph
    )(q)
    assert torch.equal(out, attend(q))
    assert graphs == []


@pytest.mark.parametrize("keep_prob", [1, 0.5])
def test_fake_kernels_predict_the_results(keep_prob):
    arguments = (heads_first(), randn(2, 2, 3, 16), randn(2, 2, 3, 8), None, True, 0.3, keep_prob)
    torch.library.opcheck(
        npu._scaled_dot_product_attention, arguments, test_utils="test_faketensor"
    )


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_function_transforms():
    def loss(q):
        return sdpa(q, q, q, is_causal=True).square().sum()

    q = randn(3, 1, 2, 4, 8)
    for function in torch.vmap(loss), torch.vmap(torch.func.grad(loss)):
        assert_near(function(q), function(q.cpu()))


@isolated(**LOOPBACK)
def test_a_dtensor_sharded_by_head():
    import torch.distributed as dist
    from torch.distributed.tensor import DTensor, Shard, init_device_mesh

    dist.init_process_group("hccl", store=dist.HashStore(), rank=0, world_size=1)
    mesh = init_device_mesh("npu", (1,))
    assert_matches(
        lambda *xs: sdpa(*(DTensor.from_local(x, mesh, [Shard(1)]) for x in xs)).full_tensor(),
        formula,
        *(randn(1, 2, 4, 8) for _ in range(3)),
    )
    dist.destroy_process_group()
