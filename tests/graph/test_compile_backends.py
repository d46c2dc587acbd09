"""npugraphs, npugraph_ex and torchair's reduce-overhead mode capture and replay."""

import copy
import warnings

import pytest
import torch
from torch.testing import assert_close

from support import found
from support.launcher import launch
from torchnpu_sim import _reference_ops  # noqa: F401
from torchnpu_sim._compat.lowering import Patterns
from torchnpu_sim._compile import backends, npugraphs
from torchnpu_sim._compile.compiler import GraphCompiler, TorchairCompiler, compile_fx
from torchnpu_sim._compile.configs import GraphConfig, TorchairConfig


def torchair(mode="reduce-overhead", run_eagerly=False):
    config = TorchairConfig()
    config.mode = mode
    config.debug.run_eagerly = run_eagerly
    return TorchairCompiler.get_npu_backend(compiler_config=config)


BACKENDS = {"npugraphs": backends.npugraphs, "npugraph_ex": backends.npugraph_ex}
each_backend = pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)


def with_options(function, dynamic=None, **options):
    return torch.compile(function, backend=backends.npugraph_ex, dynamic=dynamic, options=options)


def random(*shape):
    return torch.randn(shape, device="npu")


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    """Counts the captures and the replays."""
    counts = {"capture_end": 0, "replay": 0}

    def count(name, method):
        def counted(graph):
            counts[name] += 1
            return method(graph)

        monkeypatch.setattr(torch.npu.NPUGraph, name, counted)

    for name in counts:
        count(name, getattr(torch.npu.NPUGraph, name))
    yield counts
    torch.compiler.reset()


@pytest.mark.parametrize("backend", [*BACKENDS.values(), torchair()], ids=[*BACKENDS, "torchair"])
def test_each_size_is_captured_once_and_takes_new_inputs(backend, calls):
    model = torch.nn.Linear(4, 3).requires_grad_(False)
    compiled = torch.compile(copy.deepcopy(model).npu(), backend=backend, dynamic=True)
    for rows in (2, 2, 5, 2, 5):
        x = torch.randn(rows, 4)
        assert_close(compiled(x.npu()).cpu(), model(x))
    assert calls == {"capture_end": 2, "replay": 5}


def test_a_backend_works_where_aot_compile_forces_its_cache():
    forced = "force_autograd_cache", "bundled_autograd_cache", "strict_autograd_cache"
    with torch._functorch.config.patch(dict.fromkeys([*forced, "bypass_autograd_cache_key"], True)):
        assert with_options(lambda x: x * 2)(torch.ones(2, device="npu")).tolist() == [2, 2]


@each_backend
def test_training_follows_the_cpu(backend, calls):
    layers = torch.nn.Linear(4, 6, bias=False), torch.nn.BatchNorm1d(6), torch.nn.Tanh()
    on_cpu = torch.nn.Sequential(*layers)
    on_npu = copy.deepcopy(on_cpu).npu()
    compiled = torch.compile(on_npu, backend=backend)
    for x in torch.randn(3, 5, 4):
        for model, batch in ((on_cpu, x), (compiled, x.npu())):
            model.zero_grad()
            model(batch)[0].sum().backward()
            with torch.no_grad():
                for parameter in model.parameters():
                    parameter -= 0.1 * parameter.grad
    assert_close(on_npu.state_dict(), on_cpu.state_dict(), check_device=False)
    assert calls == {"capture_end": 2, "replay": 6}


def test_gradients_accumulate():
    weight, batches = random(3).requires_grad_(), random(3, 3)
    compiled = with_options(lambda x: (weight * x).sum())
    for x in batches:
        compiled(x).backward()
    assert_close(weight.grad, batches.sum(0))


@each_backend
def test_an_input_is_written_once_wherever_it_is(backend):
    def step(cache, index, row):
        cache[index] += row
        return cache.sum()

    compiled = torch.compile(step, backend=backend)
    expected = torch.zeros(2, 3, 2)
    caches = [each.npu() for each in expected]
    for which, place in ((0, 0), (0, 2), (1, 1), (0, 0)):
        index, row = torch.tensor([place]), torch.randn(1, 2)
        total = compiled(caches[which], index.npu(), row.npu())
        assert_close(total.cpu(), step(expected[which], index, row))
    assert_close(torch.stack(caches).cpu(), expected)


def test_a_written_cache_is_not_copied():
    cache = torch.zeros(1024, 1024, device="npu")
    torch.npu.reset_peak_memory_stats()
    before = torch.npu.memory_allocated()
    with_options(lambda i, row: cache.index_put_([i], row)[0] + 1)(
        torch.tensor([3]).npu(), torch.ones(1, 1024).npu()
    )
    assert torch.npu.max_memory_allocated() - before < cache.nbytes / 4
    assert cache.sum(1).nonzero().tolist() == [[3]]


@each_backend
def test_inputs_may_be_views_and_so_may_results(backend):
    def function(sliced, expanded):
        return sliced[1:].t(), (sliced * expanded).expand(2, -1, -1)

    compiled = torch.compile(function, backend=backend, dynamic=True)
    for start in (2, 3):
        args = random(9, 8)[start : start + 3, ::2], random(4).expand(3, 4)
        results = compiled(*args)
        assert_close(results, function(*args), check_stride=True)
        assert results[0].data_ptr() == args[0][1:].data_ptr()


@each_backend
def test_each_replay_draws_new_numbers(backend):
    compiled = torch.compile(lambda x: x + torch.rand_like(x), backend=backend)
    zeros = torch.zeros(8, device="npu")
    assert compiled(zeros).tolist() != compiled(zeros).tolist()


@pytest.mark.parametrize("frozen", [False, True])
def test_a_parameter_that_moves_is_followed_unless_it_is_frozen(frozen):
    model = torch.nn.Linear(1, 1, bias=False, device="npu").requires_grad_(False)
    first = model.weight.data.fill_(2)
    compiled, x = with_options(model, frozen_parameter=frozen), torch.ones(1, device="npu")
    assert compiled(x).item() == 2
    model.weight.data = first + 1
    assert compiled(x).item() == (2 if frozen else 3)


@pytest.mark.parametrize("clone", [False, True])
def test_a_replay_overwrites_the_first_input_and_result_unless_they_are_cloned(clone):
    compiled = with_options(lambda x: x * 10, clone_input=clone, clone_output=clone)
    x = torch.ones(1, device="npu")
    y = compiled(x)
    assert compiled(x + 1).item() == 20
    assert (x.item(), y.item()) == ((1, 10) if clone else (2, 20))


def test_past_the_limit_nothing_is_captured(calls):
    compiled = with_options(lambda x: x.sum(), dynamic=True, capture_limit=2)
    with pytest.warns(UserWarning, match="capture_limit of 2"):
        totals = [compiled(torch.ones(n, device="npu")).item() for n in (2, 3, 4, 2)]
    assert totals == [2, 3, 4, 2]
    assert calls == {"capture_end": 2, "replay": 2}


def test_the_lengths_of_attention_do_not_count_towards_the_limit():
    def attend(q, kv, length):
        return torch.ops.npu.npu_fused_infer_attention_score(
            q, kv, kv, actual_seq_lengths_kv=[length], input_layout="BNSD", num_heads=1
        )[0]

    q, kv = random(1, 1, 1, 16).half(), random(1, 1, 9, 16).half()
    compiled = with_options(attend, dynamic=True, capture_limit=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The capture_limit")
        for length in (3, 5, 7):
            assert_close(compiled(q, kv, length), attend(q, kv, length))


def test_eager_options_capture_nothing_and_can_be_captured(calls):
    x = torch.ones(2, device="npu")
    double = with_options(lambda x: x * 2, force_eager=True)
    triple = torch.compile(lambda x: x * 3, backend=torchair(run_eagerly=True))
    assert triple(double(x)).tolist() == [6, 6]
    assert calls == {"capture_end": 0, "replay": 0}
    with torch.npu.graph(graph := torch.npu.NPUGraph()):
        y = triple(double(x))
    x += 1
    graph.replay()
    assert y.tolist() == [12, 12]


def test_ge_runs_eagerly_and_is_reported(calls):
    name = "torchair's max-autotune mode"
    before = sum(count for op, count in found("unsimulated") if op == name)
    assert torch.compile(lambda x: x + 1, backend=backends.npu)(torch.ones(1).npu()).item() == 2
    assert sum(count for op, count in found("unsimulated") if op == name) == before + 1
    assert calls["capture_end"] == 0


def test_npugraphs_refuses_the_result_of_an_earlier_step():
    compiled = torch.compile(lambda x: x + 1, backend=backends.npugraphs)
    x = torch.zeros(1, device="npu")
    stale = compiled(x)
    compiled(x)
    for use in (stale.cpu, stale.item, stale.sin):
        with pytest.raises(RuntimeError, match="overwritten by a subsequent run"):
            use()
    npugraphs.steps.mark()
    first = compiled(x)
    assert (compiled(first).item(), first.item(), x.item()) == (2, 1, 0)


def test_npugraphs_keeps_results_until_their_backward_pass():
    compiled, x = torch.compile(torch.exp, backend=backends.npugraphs), random(3).requires_grad_()
    (compiled(x) + compiled(2 * x)).sum().backward()
    assert_close(x.grad, x.exp() + 2 * (2 * x).exp())


def test_npugraphs_skips_a_graph_with_work_on_the_host(calls, caplog):
    compiled = torch.compile(lambda x: x.cpu() + 1, backend=backends.npugraphs)
    assert compiled(torch.ones(1).npu()).item() == 2
    assert "skipping npugraphs due to tensors on cpu, npu:0" in caplog.text
    assert calls["capture_end"] == 0


@pytest.mark.parametrize(("enabled", "accepted"), [(True, True), (True, False), (False, True)])
def test_a_replacement_applies_between_the_custom_passes(enabled, accepted, monkeypatch):
    monkeypatch.setattr(GraphCompiler, "patterns", Patterns())
    torch.npu.npugraph_ex.register_replacement(
        lambda a, b: (a + b).relu(),
        lambda a, b: a * b,
        [random(2), random(2)],
        extra_check=lambda match: accepted,
    )
    seen = []

    def look(gm, example_inputs, config):
        seen.append(torch.ops.aten.mul.Tensor in [node.target for node in gm.graph.nodes])

    compiled = with_options(
        lambda a, b: (a + b).relu(),
        pattern_fusion_pass=enabled,
        post_grad_custom_pre_pass=look,
        post_grad_custom_post_pass=look,
    )
    replaced = enabled and accepted
    assert compiled(torch.tensor([3.0]).npu(), torch.tensor([4.0]).npu()) == (12 if replaced else 7)
    assert seen == [False, replaced]


def test_compile_fx_takes_an_aten_graph(calls):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = random(3)
    compiled = compile_fx(make_fx(lambda x: (x.sin(),))(x), [x], {"force_recapture": True})
    for each in (x, x + 1):
        assert_close(compiled(each)[0], each.sin())
    assert calls == {"capture_end": 2, "replay": 2}


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("clone_inputs", True, ValueError),
        ("force_eager", "yes", ValueError),
        ("capture_limit", 0, ValueError),
        ("use_graph_pool", (1, 1), TypeError),
        ("post_grad_custom_pre_pass", "pass", TypeError),
        ("data_dump_dir", "no/such/folder", FileNotFoundError),
    ],
)
def test_a_bad_option_is_named(name, value, error):
    with pytest.raises(error, match=name):
        setattr(GraphConfig(), name, value)


def test_the_stand_in_has_the_backends_and_packages_by_name():
    code = """
        import sys, torch, torch_npu
        assert "torch._dynamo" not in sys.modules
        for name in ("npugraphs", "npugraph_ex"):
            torch.compiler.npugraph_mark_step_begin()
            assert torch.compile(lambda x: x + 1, backend=name)(torch.ones(1).npu()).item() == 2

        import npugraph_ex, torchair, torch_npu.dynamo.torchair
        from npugraph_ex.configs.compiler_config import _process_kwargs_options
        from torch_npu.dynamo.torchair.configs.compiler_config import CompilerConfig
        assert torch_npu.dynamo.torchair is torchair and CompilerConfig is torchair.CompilerConfig
        assert torch_npu.dynamo.npugraph_ex is npugraph_ex
        config = npugraph_ex.CompilerConfig()
        _process_kwargs_options(config, {"options": {"dump_tensor_data": True}})
        assert not hasattr(torchair, "register_fx_node_ge_converter")
    """
    result = launch(code=code)
    assert result.returncode == 0, result.stderr
    assert "torchair.register_fx_node_ge_converter" in result.stderr
    assert "CompilerConfig.dump_tensor_data" in result.stderr
