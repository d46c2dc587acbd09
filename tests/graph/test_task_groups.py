"""Task groups, and streams that wait for an ExternalEvent."""

import threading

import pytest
import torch

import torchnpu_sim
from support import isolated
from support.graphs import captured, here


def in_group(work):
    stream = torch.npu.current_stream()
    torch.npu.graph_task_group_begin(stream)
    work()
    return torch.npu.graph_task_group_end(stream)


def update(stream, handle, work):
    with torch.npu.stream(stream):
        torch.npu.graph_task_update_begin(stream, handle)
        try:
            work()
        finally:
            torch.npu.graph_task_update_end(stream)


def test_an_update_replaces_scalars_and_tensors_for_later_replays():
    x, other, y = (torch.full((2,), value, device="npu") for value in (1.0, 10.0, 0.0))
    graph, handle = captured(lambda: in_group(lambda: torch.add(x, 1, out=y)))
    graph.replay()
    assert y.tolist() == [2, 2]
    update(torch.npu.Stream(), handle, lambda: torch.add(other, 5, out=y))
    x.untyped_storage().resize_(0)
    assert y.tolist() == [2, 2]
    for _ in range(2):
        graph.replay()
        assert y.tolist() == [15, 15]


def test_an_update_keeps_its_own_intermediates_but_no_input():
    x, y = torch.ones(2, device="npu"), torch.zeros(2, device="npu")
    graph, handle = captured(lambda: in_group(lambda: y.copy_(x * 2)))
    side = torch.npu.Stream()
    update(side, handle, lambda: y.copy_(x * 3))
    graph.replay()
    assert y.tolist() == [3, 3]
    inputs = [x + 1]
    update(side, handle, lambda: y.copy_(inputs.pop() * 3))
    with pytest.raises(RuntimeError, match="has been freed"):
        graph.replay()


@pytest.mark.parametrize("chip", ["Ascend910B2", "ideal"])
@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_a_replay_is_suspended_until_each_layer_is_updated(chip):
    """As vLLM does it: replay, then update each layer on another stream and record its event."""
    x, side = torch.zeros(2, device="npu"), torch.npu.Stream()
    layers = []

    def model():
        hidden = x + 1
        for _ in range(3):
            event, out = torch.npu.ExternalEvent(), torch.empty_like(x)
            event.wait()
            event.reset()
            handle = in_group(lambda: torch.mul(hidden, 0, out=out))  # noqa: B023
            layers.append((event, handle, hidden, out))
            hidden = out + 1
        return hidden

    with torchnpu_sim.use_chip(chip):
        graph, y = captured(model)
        for factor in (2, 3, 4):
            graph.replay()
            later = y * 10
            assert not torch.npu.current_stream().query()
            for event, handle, hidden, out in layers:
                update(side, handle, lambda: torch.mul(hidden, factor, out=out))  # noqa: B023
                event.record(side)
            assert torch.npu.current_stream().query()
            assert later.tolist() == [10 * sum(factor**power for power in range(4))] * 2


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_work_queues_behind_a_suspended_stream_and_those_that_wait_for_it():
    event, (first, second) = torch.npu.ExternalEvent(), (torch.npu.Stream(), torch.npu.Stream())
    source = torch.ones(2)
    event.wait(first)
    with torch.npu.stream(first):
        x = source.npu(non_blocking=True) * 2
        source.zero_()  # pageable memory has been read by now
    second.wait_stream(first)
    with torch.npu.stream(second):
        on_host = (x + 1).to("cpu", non_blocking=True)
        done = second.record_event()
    assert not done.query()
    event.record()
    done.synchronize()
    assert on_host.tolist() == [3, 3]


def test_a_suspended_replay_keeps_its_graph_and_its_inputs():
    inputs, event = [torch.ones(2, device="npu")], torch.npu.ExternalEvent()
    inputs.append(inputs[0] * 5)

    def work():
        event.wait()
        y = inputs[0] + 1
        in_group(lambda: y.add_(inputs[1]))
        return y

    graph, y = captured(work)
    graph.replay()
    inputs.clear()
    graph.reset()
    event.record(torch.npu.Stream())
    assert y.tolist() == [7, 7]


def test_a_graph_can_record_an_event_for_another_of_its_streams_or_for_the_program():
    x, side, outside = torch.zeros(2, device="npu"), torch.npu.Stream(), torch.npu.Stream()
    within, without = torch.npu.ExternalEvent(), torch.npu.ExternalEvent()

    def work():
        side.wait_stream(torch.npu.current_stream())
        within.wait()
        x.mul_(2)
        with torch.npu.stream(side):
            x.add_(1)
            within.record()
        torch.npu.current_stream().wait_stream(side)
        without.record()

    graph, _ = captured(work)
    with torch.npu.stream(outside):
        without.wait()
        y = x + 10
        with torch.npu.stream(torch.npu.default_stream()):
            graph.replay()
        assert y.tolist() == [12, 12]


@pytest.mark.parametrize(
    "wait",
    [
        "y.sum().item()",
        "y.cpu()",
        "torch.npu.synchronize()",
        "torch.npu.current_stream().synchronize()",
        "torch.npu.current_stream().record_event().synchronize()",
    ],
)
@isolated()
def test_a_host_wait_that_could_never_end_is_an_error(wait):
    x, event = torch.ones(2, device="npu"), torch.npu.ExternalEvent()
    graph, y = captured(lambda: (event.wait(), x + 1)[1])
    line = here(-1)
    graph.replay()
    with pytest.raises(RuntimeError, match=f"would wait for ever.*{line}"):
        eval(wait)
    event.record(torch.npu.Stream())
    assert y.tolist() == [2, 2]


def test_another_thread_may_end_the_wait():
    x, event = torch.ones(2, device="npu"), torch.npu.ExternalEvent()
    graph, y = captured(lambda: (event.wait(), x + 1)[1])
    graph.replay()
    recorder = threading.Timer(0.05, event.record, [torch.npu.Stream()])
    recorder.start()
    assert y.tolist() == [2, 2]
    recorder.join()


def test_one_record_serves_one_wait_on_a_real_chip():
    event, side = torch.npu.ExternalEvent(), torch.npu.Stream()
    event.record()
    event.wait(side)
    with pytest.raises(RuntimeError, match="multiple wait"):
        event.wait(side)
    with torchnpu_sim.use_chip("ideal"):
        event.record()
        event.wait(side)
        event.wait(side)
        assert side.query()
        event.reset()
        event.wait(side)
        assert not side.query()
        event.record()


def test_task_groups_must_be_used_in_order():
    x, side = torch.ones(2, device="npu"), torch.npu.Stream()
    with pytest.raises(RuntimeError, match="107029"):
        torch.npu.graph_task_group_begin(side)
    with pytest.raises(RuntimeError, match="107033"):
        torch.npu.graph_task_update_end(side)
    for mistake in (
        lambda: torch.npu.graph_task_group_end(torch.npu.current_stream()),
        lambda: torch.npu.graph_task_group_begin(torch.npu.current_stream()),
        lambda: in_group(lambda: in_group(list)),
        lambda: in_group(torch.npu.Event().record),
        lambda: in_group(torch.npu.ExternalEvent().wait),
        lambda: update(torch.npu.current_stream(), in_group(list), list),
    ):
        with pytest.raises(RuntimeError, match="107033"):
            captured(mistake)

    graph, handle = captured(lambda: in_group(lambda: x.add_(1)))
    for different in (list, lambda: x.mul_(2), lambda: x.add_(1).add_(1)):
        with pytest.raises(RuntimeError, match=r"same number and kinds.*has \[aten::add_"):
            update(side, handle, different)
    graph.replay()
    assert x.tolist() == [2, 2]
    graph.reset()
    with pytest.raises(RuntimeError, match="reset or freed"):
        update(side, handle, list)
