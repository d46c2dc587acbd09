"""What a plan computes, what it makes up, and what it says about that."""

import inspect
import random
import resource

import pytest
import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

from support import ROOT, found, run_python
from support.ascendc import build_once, launch
from support.warm import TRANSFORMERS, warm
from torchnpu_sim import _C

LARGE = (512, 512)
content_of = _C.content_of


def hollow(*sizes, **options):
    """Starts the plan too."""
    _C.start_planning()
    return torch.randn(sizes or LARGE, device="npu", **options)


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def host_peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def test_the_variable_starts_a_plan():
    code = "import torchnpu_sim, torch; print(torchnpu_sim._C.content_of(torch.ones(99).npu()))"
    env = {"_TORCHNPU_SIM_PLAN": "1", "_TORCHNPU_SIM_PLAN_THRESHOLD": "64"}
    assert run_python(code=code, env=env).stdout == "hollow\n"
    assert not _C.planning()


@warm()
def test_small_and_integer_tensors_stay_real():
    _C.start_planning()
    ids = torch.arange(2**20, device="npu")
    assert ids.sum().item() == 2**19 * (2**20 - 1)
    assert (ids[:3].float() / 2).tolist() == [0, 0.5, 1]
    assert (_C.has_made_up_values(), _C.guess_reads()) == (False, [])


@warm(TORCHNPU_SIM_SANITIZE="1")
def test_large_tensors_take_device_memory_and_no_host_memory():
    hollow().sum().item()
    before = host_peak_mib()
    x = hollow(2**16, 2**16)
    y = (x @ x).relu_()
    assert torch.npu.memory_allocated() // 2**30 == 32
    with pytest.raises(torch.OutOfMemoryError):
        torch.cat([x, y])
    assert y.cpu().shape == x.shape
    assert host_peak_mib() - before < 200


@warm()
def test_content_spreads_and_is_overwritten():
    x = hollow()
    sums = x.sum(0)
    assert [content_of(each) for each in (x, x[0], sums, sums * 2)] == 2 * ["hollow"] + 2 * [
        "guessed"
    ]
    assert 0.5 <= sums.min() < sums.max() <= 1.5
    assert content_of(sums.cpu().add(1).npu()) == "guessed"
    assert content_of(sums.zero_()) == "known"
    assert content_of(x.untyped_storage()) == "hollow"


@warm()
def test_a_flat_buffer_keeps_the_content_of_each_range():
    flat, guess = hollow(2**20), hollow().sum()
    expected, rng = ["hollow"] * 64, random.Random(0)
    for step in range(200):
        begin, end = sorted(rng.sample(range(65), 2))
        content = rng.choice(["known", "guessed", "hollow"])
        if content == "hollow":
            flat.add_(1)
            expected = [content] * 64
        else:
            flat[begin:end].copy_(guess if content == "guessed" else torch.tensor(step))
            expected[begin:end] = [content] * (end - begin)
        if content == "known":
            assert flat[begin:end].tolist() == [step] * (end - begin)
        begin, end = sorted(rng.sample(range(65), 2))
        worst = max(expected[begin:end], key=["known", "guessed", "hollow"].index)
        assert content_of(flat[begin:end]) == worst


@warm()
def test_each_line_that_reads_a_guess_is_recorded():
    x = hollow()
    sums, first = x.sum(0), next_line()
    sums[0].item()
    sums.cpu().sum().item()
    x[0].tolist()
    sums.nonzero()
    torch.ones(2, device="npu").sum().item()
    sums[torch.arange(512, device="npu") < 3]
    reads = sorted((r.line - first, r.op, r.decides_shape, r.count) for r in _C.guess_reads())
    assert reads == [
        (0, "aten::_local_scalar_dense", False, 1),
        (1, "aten::copy_", False, 1),
        (2, "aten::copy_", False, 1),
        (3, "aten::nonzero", True, 1),
    ]
    assert {(read.file, read.user_file) for read in _C.guess_reads()} == {(__file__, __file__)}


@warm()
def test_a_shape_that_depends_on_hollow_memory_takes_its_upper_bound():
    x = hollow()
    rows = torch.arange(512, device="npu") % 4 == 0
    assert x[rows].shape == (128, 512)
    assert x.masked_select(rows).shape == (128 * 512,)
    assert _C.guess_reads() == []
    assert x.nonzero().shape == (x.numel(), 2)
    assert x[x > 0].shape == x.masked_select(x > 0).shape == x.unique().shape == (x.numel(),)
    assert [read.decides_shape for read in _C.guess_reads()] == [True] * 4
    rows_inverse_counts = x[:300].unique(dim=0, return_inverse=True, return_counts=True)
    assert [each.shape for each in rows_inverse_counts] == [(300, 512), (300,), (300,)]
    with pytest.raises(IndexError, match="shape of the mask"):
        x[rows[:5]]


@warm()
def test_guessed_positions_are_valid_and_even():
    chosen = hollow(2**14, 8).topk(2).indices
    assert (chosen[:, 0] != chosen[:, 1]).all()
    assert chosen.flatten().bincount().tolist() == [2**12] * 8
    assert hollow().sort(0).indices.sort(0).values[:, 7].tolist() == list(range(512))
    assert hollow().histc(3).sum() == 512 * 512


@warm()
def test_no_guess_chooses_a_token_at_either_end_of_the_vocabulary():
    weight = hollow(32000, 64, dtype=torch.bfloat16)
    for batch in (1, 64):  # guessed logits, and hollow ones
        for _ in range(20):
            tokens = F.linear(weight[:batch], weight).argmax(-1)
            assert 8000 <= tokens.min() <= tokens.max() < 24000


@warm()
def test_checks_of_health_pass():
    x = hollow()
    assert x.isfinite().all()
    assert not x.isnan().any()
    assert not (x == torch.inf).any()
    assert torch.equal(x, x.clone())
    assert torch.linalg.cholesky(x).shape == LARGE


@warm()
def test_only_known_values_cause_errors():
    guess = hollow().sum(0)
    assert content_of(F.binary_cross_entropy(guess + 1, guess)) == "guessed"
    assert guess[(guess * 9999).long()].shape == guess.shape
    assert torch.multinomial(-guess, 3).max() < 512
    assert found("refusal") == []
    with pytest.raises(IndexError):
        torch.ones(3, device="npu")[torch.tensor([3], device="npu")]


MISTAKES = {
    "cannot be multiplied": lambda x: x @ hollow(513, 512),
    "must match": lambda x: x.add_(hollow(512, 513)),
    "should be the same": lambda x: F.conv1d(x, hollow(4, 512, 3).bfloat16()),
    "mixed dtype": lambda x: F.layer_norm(x, (512,), x[0].bfloat16()),
    "dtypes match": lambda x: x.index_put_((torch.arange(512).npu(),), x.half()),
    "without overflow": lambda x: x.half().masked_fill(x > 0, -1e9),
    "c10::Half": lambda x: x.half().fill_(1e9),
    "boolean masks": lambda x: x.masked_fill(x, 0),
    "more than one element": lambda x: x[0].expand(LARGE).add_(1),
}


@warm()
def test_a_skipped_kernel_raises_for_a_mistake():
    for message, mistake in MISTAKES.items():
        with pytest.raises(RuntimeError, match=message):
            mistake(hollow())


@warm()
def test_loss_scaling_and_clipping_let_the_optimizer_step():
    _C.start_planning()
    model = torch.nn.Linear(512, 512, device="npu")
    optimizer, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler("npu")
    for _ in range(3):
        with torch.autocast("npu", torch.float16):
            loss = model(hollow()).float().square().mean()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1, error_if_nonfinite=True)
        scaler.step(optimizer)
        scaler.update()
    assert (optimizer.state[model.weight]["step"], scaler.get_scale()) == (3, 2**16)


@warm(TRANSFORMERS)
def test_experts_get_tokens_and_sampling_fills_its_cache():
    import transformers

    _C.start_planning()
    config = transformers.MixtralConfig(num_hidden_layers=1)
    model = transformers.AutoModelForCausalLM.from_config(config, experts_implementation="eager")
    model.to("npu", torch.bfloat16)
    ids = torch.randint(3, 32000, (2, 512), device="npu")
    before = _C.plan_counters()["flops"]
    model.model.layers[0].mlp(hollow(2, 512, 4096).bfloat16())
    for_each_token = 2 * 4096 * (8 + 2 * 3 * 14336)  # the router, and two experts
    assert _C.plan_counters()["flops"] - before == 1024 * for_each_token
    model(ids, labels=ids).loss.backward()
    assert all(each.grad is not None for each in model.parameters())
    assert model.generate(ids, do_sample=True, top_p=0.9, max_new_tokens=20).shape == (2, 532)


@warm()
def test_the_rules_judge_skipped_kernels():
    import torch_npu

    x = hollow()
    with pytest.raises(RuntimeError, match="float64 is not supported"):
        torch.ones(LARGE, dtype=torch.float64).npu().expm1()
    with pytest.raises(RuntimeError, match="negative epsilon"):  # inside a handwritten kernel
        torch_npu.npu_rms_norm(x, x[0], -1.0)
    with pytest.raises(RuntimeError, match="gamma must have the shape"):
        torch_npu.npu_rms_norm(x, x[0, :3])
    with pytest.raises(RuntimeError, match="not supported"):  # inside a reference kernel
        torch_npu.npu_add_rms_norm(x.int(), x.int(), x[0].int())
    assert dict(found("refusal")) == dict.fromkeys(
        ["aten::expm1", "npu::npu_rms_norm", "npu::npu_add_rms_norm"], 1
    )


@warm(TORCHNPU_SIM_SANITIZE="1")
def test_the_sanitizer_sees_skipped_kernels():
    x = hollow()
    with torch.npu.stream(torch.npu.Stream()), pytest.raises(RuntimeError, match="race"):
        x.mul_(2)


@pytest.fixture
def ascendc_kernels(tmp_path_factory):
    return build_once(ROOT / "tests/ascendc/launches.asc", tmp_path_factory)


@warm()
def test_an_ascendc_kernel_runs_only_on_known_memory(ascendc_kernels):
    guess, known = hollow().sum(0), torch.zeros(8, device="npu")
    result = torch.empty(8, device="npu")
    before = _C.plan_counters()["skipped"]
    launch(ascendc_kernels, "increment", known)
    assert known.tolist() == [1] * 8
    launch(ascendc_kernels, "increment", guess, result, blocks=1000)  # would run past its end
    assert _C.plan_counters()["skipped"] == before + 1
    assert (content_of(guess), content_of(result)) == ("guessed", "hollow")


@warm()
def test_a_graph_replays_what_has_values_and_skips_the_rest():
    weight, position = hollow(2**14, 2**14), torch.zeros(1, dtype=torch.int64, device="npu")
    (weight @ weight).sum(0)
    graph, before = torch.npu.NPUGraph(), host_peak_mib()
    with torch.npu.graph(graph):
        product = weight @ weight
        sums = product.sum(0)
        doubled = position.add_(1) * 2
    reserved = torch.npu.max_memory_reserved()
    for _ in range(3):
        graph.replay()
    assert [content_of(each) for each in (product[0], sums, doubled)] == [
        *("hollow", "guessed", "known")
    ]
    assert (doubled.item(), sums.min() >= 0.5) == (6, True)
    assert torch.npu.max_memory_reserved() == reserved
    assert host_peak_mib() - before < 200


@warm()
def test_known_indices_into_hollow_memory_are_checked():
    table, ids = hollow(), torch.arange(512, device="npu")
    F.embedding(ids, table)
    F.cross_entropy(table, ids.where(ids > 9, -100))
    F.embedding(table.argmax(1) + 512, table)  # a guess
    with pytest.raises(IndexError, match="out of range"):
        F.embedding(ids + 1, table)
    with pytest.raises(IndexError, match="Target 512 is out of bounds"):
        F.cross_entropy(table, ids + 1)


@warm()
def test_a_large_mask_of_dropout_is_not_drawn():
    x = hollow(1024, 1024, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t):  # as in a checkpoint
        mask = torch.native_dropout(x, 0.1, True)[1]
    assert (mask.dtype, content_of(mask)) == (torch.bool, "hollow")


@warm()
def test_flops_of_attention_for_inference():
    x = hollow(2, 4, 256, 128, dtype=torch.half)
    query, npu = x[:, :, :1], torch.ops.npu
    pages = hollow(8, 128, 512, dtype=torch.half)
    table = torch.arange(4, dtype=torch.int32, device="npu").view(2, 2)
    paged = {"block_table": table, "block_size": 128, "actual_seq_lengths_kv": [100, 200]}
    for attend, operands, options, pairs in [
        (npu.npu_prompt_flash_attention, (x, x, x), {}, 2 * 256 * 256),
        (npu.npu_incre_flash_attention, (query, x, x), {}, 2 * 256),
        (npu.npu_fused_infer_attention_score, (query, pages, pages), paged, 100 + 200),
    ]:
        before = _C.plan_counters()["flops"]
        attend(*operands, num_heads=4, input_layout="BNSD", **options)
        assert _C.plan_counters()["flops"] - before == 2 * 2 * pairs * 4 * 128


@warm()
def test_flops_are_those_of_torchs_counter():
    def step(device):
        x = torch.ones(4, 8, 128, 64, device=device, requires_grad=True)
        y = F.conv2d(x, torch.ones(8, 8, 3, 3, device=device, requires_grad=True), padding=1)
        y = F.linear(y, torch.ones(64, 64, device=device), torch.ones(64, device=device))
        (y @ y.mT).sum().backward()

    with FlopCounterMode(display=False) as counter:
        step("meta")
    _C.start_planning()
    step("npu")
    assert _C.plan_counters()["flops"] == counter.get_total_flops()

    x, before = hollow(2, 4, 256, 64), _C.plan_counters()
    F.scaled_dot_product_attention(x, x, x, is_causal=True)
    added = {name: count - before[name] for name, count in _C.plan_counters().items()}
    assert added == {"launches": 1, "skipped": 1, "flops": 2 * 2 * (2 * 4 * 256 * 256 * 64)}
