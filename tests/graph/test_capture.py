"""What a capture records, and what a replay does with it."""

import copy
import gc
import json
import threading

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity
from torch.utils._python_dispatch import TorchDispatchMode

import torchnpu_sim
from support import isolated, without_chip_rules
from support.graphs import captured, here


def test_a_capture_runs_nothing_and_each_replay_runs_all():
    x = torch.zeros(3, device="npu")
    graph, doubled = captured(lambda: x.add_(1) * 2)
    assert x.tolist() == [0, 0, 0]
    for count in (1, 2, 3):
        graph.replay()
        assert (x.tolist(), doubled.tolist()) == ([count] * 3, [2 * count] * 3)


def test_addresses_shapes_and_host_values_are_frozen():
    x = torch.arange(6.0, device="npu").view(2, 3)
    scale = torch.tensor(2.0)
    graph, y = captured(lambda: x * scale)
    old = x.detach()
    scale.fill_(100)
    x.t_()
    x.data = torch.zeros(3, 2, device="npu")
    old += 1
    graph.replay()
    assert y.tolist() == [[2, 4, 6], [8, 10, 12]]


def test_a_python_number_still_promotes_as_one():
    x = torch.ones(2, dtype=torch.float16, device="npu")
    graph, y = captured(lambda: x.sum() * 2.5)
    graph.replay()
    assert (y.dtype, y.item()) == (torch.float16, 5)


STEPS = {
    "add": lambda a, b: a + b,
    "in place": lambda a, b: a.mul_(0.5),
    "product": lambda a, b: (a @ b.t()).tanh(),
    "transposed": lambda a, b: a.t(),
    "row": lambda a, b: a.index_copy_(0, b[0].argmax()[None], b[:1].clone()),
    "out": lambda a, b: torch.sub(a, b, out=a.new_empty(0)),
    "sorted": lambda a, b: a.sort(0).values,
    "like": lambda a, b: torch.full_like(a, 3) - b,
    "cast": lambda a, b: a.half().float(),
}


def run_program(program, inputs):
    live = list(inputs)
    for name, first, second, dropped in program:
        live.append(STEPS[name](live[first % len(live)], live[second % len(live)]))
        del live[dropped % len(live)]
    return live


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(list(STEPS)), *[st.integers(0, 3)] * 3), max_size=12))
def test_replays_equal_the_cpu_while_intermediates_reuse_memory(program):
    inputs = [torch.empty(4, 4, device="npu") for _ in range(3)]
    graph, results = captured(lambda: run_program(program, inputs))
    for _ in range(2):
        values = [torch.randn(4, 4) for _ in inputs]
        for target, value in zip(inputs, values, strict=True):
            target.copy_(value)
        graph.replay()
        expected = run_program(program, values)
        torch.testing.assert_close([t.cpu() for t in results], expected, rtol=2e-3, atol=2e-3)


def test_a_whole_training_step_equals_the_eager_one():
    def trained(replayed):
        torch.manual_seed(0)
        model = torch.nn.TransformerEncoderLayer(16, 2, 32, dropout=0.25, batch_first=True).npu()
        optimizer = torch.optim.AdamW(model.parameters(), capturable=True)
        x = torch.randn(2, 5, 16, device="npu")

        def step():
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()

        step()
        run = captured(step)[0].replay if replayed else step
        for _ in range(3):
            x.normal_()
            run()
        return [parameter.cpu() for parameter in model.parameters()]

    torch.testing.assert_close(trained(replayed=True), trained(replayed=False), rtol=0, atol=0)


@pytest.mark.parametrize("chip", ["Ascend910B2", "ideal"])
@pytest.mark.parametrize("norm", [torch.nn.LayerNorm(4), torch.nn.BatchNorm1d(4).eval()])
def test_norms_are_captured_although_their_meta_kernels_keep_other_statistics(chip, norm):
    with torchnpu_sim.use_chip(chip):
        on_npu = copy.deepcopy(norm).half().npu()
        x = torch.randn(3, 4, device="npu", dtype=torch.float16, requires_grad=True)
        graph, (gradient,) = captured(lambda: torch.autograd.grad(on_npu(x)[:, 0].sum(), x))
        graph.replay()
    exact = x.detach().cpu().float().requires_grad_()
    (expected,) = torch.autograd.grad(norm(exact)[:, 0].sum(), exact)
    torch.testing.assert_close(gradient.cpu().float(), expected, rtol=1e-2, atol=1e-2)


def test_a_kernel_that_rejects_the_values_of_an_unreplayed_result_is_captured():
    x = torch.zeros(3, 3, device="npu")
    with torchnpu_sim.use_chip("ideal"):
        graph, parts = captured(lambda: torch.lu_unpack(*torch.linalg.lu_factor_ex(x)[:2]))
        matrix = torch.randn(3, 3)
        x.copy_(matrix)
        graph.replay()
    permutation, lower, upper = (each.cpu() for each in parts)
    torch.testing.assert_close(permutation @ lower @ upper, matrix)


def test_the_core_kernels_are_captured():
    parts = [torch.randn(2, 3), torch.randn(1, 3)]
    nested = torch.nested.nested_tensor(parts, device="npu")
    graph, padded = captured(lambda: torch.nested.to_padded_tensor(nested, 0.5))
    nested.values().mul_(6)
    graph.replay()
    expected = torch.nested.nested_tensor([6 * part for part in parts]).to_padded_tensor(0.5)
    torch.testing.assert_close(padded.cpu(), expected)


@without_chip_rules
def test_an_operator_without_a_meta_kernel_is_captured_and_changes_nothing():
    def count_and_gather(table, index, counter):
        counter += 1
        return table[index]

    with torch.library._scoped_library("graph_test", "DEF") as library:
        library.define("gather(Tensor table, Tensor index, Tensor(a!) counter) -> Tensor")
        library.impl("gather", count_and_gather, "CPU")
        table, index = torch.arange(10.0, device="npu"), torch.tensor([1, 3], device="npu")
        counter = torch.zeros((), device="npu")
        graph, y = captured(lambda: torch.ops.graph_test.gather(table, index * 2, counter))
        assert counter.item() == 0
        graph.replay()
        assert (y.tolist(), counter.item()) == ([2, 6], 1)
    with pytest.raises(RuntimeError, match="has been unregistered since"):
        graph.replay()


def test_a_python_operator_is_recorded_by_its_parts():
    calls = []

    @torch.library.custom_op("graph_test::triple", mutates_args=())
    def triple(x: torch.Tensor) -> torch.Tensor:
        calls.append(None)
        return x * 3

    x = torch.ones(2, device="npu")
    graph, y = captured(lambda: triple(x))
    graph.replay()
    graph.replay()
    assert (y.tolist(), len(calls)) == ([3, 3], 1)


def test_pinned_memory_is_copied_at_each_replay():
    source, target = torch.zeros(4).pin_memory(), torch.zeros(4).pin_memory()
    graph, _ = captured(lambda: target.copy_(source.npu(non_blocking=True) + 1, non_blocking=True))
    source.fill_(5)
    graph.replay()
    torch.npu.synchronize()
    assert target.tolist() == [6] * 4


def test_the_modes_of_the_replaying_thread_do_not_reach_the_kernels():
    class Refuse(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            raise AssertionError(func)

    with torch.inference_mode():
        x = torch.randn(4, 4, device="npu")
        graph, y = captured(lambda: (x @ x).t().contiguous().add_(1))
    for mode in (Refuse(), torch.autocast("npu"), torch.autocast("cpu"), torch.inference_mode()):
        with mode:
            graph.replay()
        torch.testing.assert_close(y.cpu(), (x.cpu() @ x.cpu()).t() + 1)


def test_other_streams_and_threads_go_on_during_a_capture():
    x = torch.zeros(2, device="npu")
    seen = []

    def work():
        x.add_(1)
        seen.append(torch.npu.is_current_stream_capturing())

    def capture():
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        seen.append(torch.npu.is_current_stream_capturing())
        seen.append(torch.npu.current_stream().is_capturing())

    captured(capture)
    assert (seen, x.tolist()) == ([False, True, True], [1, 1])
    assert not torch.npu.is_current_stream_capturing()


def forked(x, side, waits=True):
    main = torch.npu.current_stream()
    side.wait_stream(main)
    a = x + 1
    if waits:
        side.wait_stream(main)
    with torch.npu.stream(side):
        b = a * 2
    main.wait_stream(side)
    return a + b


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_the_sanitizer_checks_the_waits_within_a_graph():
    x, side = torch.ones(4, device="npu"), torch.npu.Stream()
    graph, y = captured(lambda: forked(x, side))
    for _ in range(2):
        graph.replay()
    assert y.tolist() == [6] * 4

    graph, y = captured(lambda: forked(x, side, waits=False))
    with pytest.raises(RuntimeError, match=r"(?s)race.*add.*test_capture.py.*mul.*test_capture.py"):
        graph.replay()


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_the_sanitizer_checks_a_replay_against_other_streams():
    x, side = torch.ones(4, device="npu"), torch.npu.Stream()
    graph, y = captured(lambda: x + 1)
    with torch.npu.stream(side):
        graph.replay()
    with pytest.raises(RuntimeError, match="race"):
        y.sum()


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_a_result_is_poison_until_the_first_replay():
    x = torch.ones(4, device="npu")
    graph, (total, where) = captured(lambda: (x + 1, x.argmax()))
    assert total.isnan().all()
    assert where.item() not in range(4)
    graph.replay()
    assert (total.tolist(), where.item()) == ([2] * 4, 0)


def test_the_profiler_sees_kernels_at_the_replay():
    x = torch.ones(4, device="npu")

    def kernels(work):
        with torch.profiler.profile(
            activities=[ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]
        ) as profile:
            result = work()
        names = [e.name for e in profile.events() if e.device_type == DeviceType.PrivateUse1]
        return names, result

    names, (graph, _) = kernels(lambda: captured(x.cos))
    assert names == []
    assert kernels(graph.replay)[0] == ["aten::cos"]


def test_torchs_own_interface_works_too():
    x = torch.zeros(2, device="npu")
    graph = torch.accelerator.Graph()
    with torch.Stream("npu"), graph:
        x += 1
    graph.replay()
    assert x.tolist() == [1, 1]


def test_a_graph_that_is_dropped_while_it_captures_frees_its_stream():
    with torch.npu.stream(torch.npu.Stream()):
        torch.npu.NPUGraph().capture_begin()
        gc.collect()
        assert torch.ones(2, device="npu").sum().item() == 2


def test_the_dump_lists_each_task_with_its_line(tmp_path):
    x = torch.ones(2, device="npu")
    graph, _ = captured(lambda: x.cos().sum())
    line = here(-1)
    graph.debug_dump(tmp_path / "graph.json")
    tasks = json.loads((tmp_path / "graph.json").read_text())
    assert [(task["name"], task["line"]) for task in tasks] == [
        ("aten::cos", line),
        ("aten::sum", line),
    ]
    with pytest.raises(RuntimeError, match="cannot write"):
        graph.debug_dump(tmp_path / "missing" / "graph.json")


@isolated()
def test_a_finding_counts_once_however_often_the_graph_is_replayed():
    x = torch.ones(2, device="npu")
    graph, _ = captured(x.double)
    for _ in range(3):
        graph.replay()
    assert [f.count for f in torchnpu_sim.report().findings if f.kind == "demotion"] == [1]


@isolated()
def test_the_default_dtype_is_frozen():
    x = torch.arange(2, device="npu")
    torch.set_default_dtype(torch.float16)
    graph, y = captured(lambda: x / 4 + torch.ones(2, device="npu"))
    torch.set_default_dtype(torch.float32)
    graph.replay()
    assert (y.dtype, y.tolist()) == (torch.float16, [1, 1.25])
    assert torch.get_default_dtype() == torch.float32


@without_chip_rules
def test_an_input_need_not_hold_valid_values_before_the_replay():
    table, ids = torch.eye(3, device="npu"), torch.full((1, 2), -7, device="npu")
    graph, y = captured(lambda: torch.nn.functional.embedding_bag(ids, table, mode="sum"))
    ids.copy_(torch.tensor([[0, 2]]))
    graph.replay()
    assert y.tolist() == [[1, 0, 1]]


@without_chip_rules
def test_work_of_another_thread_is_not_queued_behind_a_running_replay():
    running, outcome = threading.Event(), []

    def fail():
        running.wait()
        try:
            x.index_select(0, index)
        except IndexError as error:
            outcome.append(error)

    def pause(x):
        running.set()
        thread.join(0.1)

    x, index = torch.ones(2, device="npu"), torch.tensor([9], device="npu")
    thread = threading.Thread(target=fail)
    with torch.library._scoped_library("graph_test", "DEF") as library:
        library.define("pause(Tensor(a!) x) -> ()")
        library.impl("pause", pause, "CPU")
        graph, _ = captured(lambda: torch.ops.graph_test.pause(x))
        thread.start()
        graph.replay()
    thread.join()
    assert len(outcome) == 1


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_a_replay_does_not_wait_for_the_streams_that_it_was_captured_on():
    x, other = torch.ones(4, device="npu"), torch.ones(4, device="npu")
    side = torch.npu.Stream()
    graph, _ = captured(lambda: forked(x, side))
    with torch.npu.stream(side):
        other += 1
    graph.replay()
    with pytest.raises(RuntimeError, match="race"):
        other + 1
