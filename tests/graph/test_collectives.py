"""hccl's calls in graphs, and behind a suspended stream."""

import pytest
import torch
import torch.distributed as dist

from support.graphs import captured
from support.ranks import on_ranks


def on_own_stream(work):
    """All captures share one stream by default, which is of the first device that asks."""
    return captured(work, stream=torch.npu.Stream())


@on_ranks(2)
def test_collectives_run_at_each_replay(rank, size):
    x = torch.zeros(2, device="npu")

    def work():
        total = x + rank
        dist.all_reduce(total)
        gathered = torch.empty(2 * size, device="npu")
        handle = dist.all_gather_into_tensor(gathered, total * (rank + 1), async_op=True)
        other = x - 1  # must not take the memory of the gather's input
        handle.wait()
        part = torch.empty(2, device="npu")
        dist.reduce_scatter_tensor(part, gathered)
        return part + other

    graph, y = on_own_stream(work)
    for value in (1, 2, 3):
        x.fill_(value)
        graph.replay()
        assert y.tolist() == [2 * (2 * value + 1) * (rank + 1) + value - 1] * 2


@on_ranks(2)
def test_both_ranks_may_receive_before_they_send(rank, size):
    x, y = torch.zeros(2, device="npu"), torch.zeros(2, device="npu")

    def work():
        for handle in (dist.irecv(y, 1 - rank), dist.isend(x, 1 - rank)):
            handle.wait()
        return y * 2

    graph, doubled = on_own_stream(work)
    for step in (1, 2):
        x.fill_(10 * step + rank)
        graph.replay()
        assert doubled.tolist() == [2 * (10 * step + 1 - rank)] * 2


@on_ranks(2)
def test_a_future_joins_the_stream_back(rank, size):
    x = torch.ones(2, device="npu")
    graph, y = on_own_stream(lambda: dist.all_reduce(x, async_op=True).get_future().wait()[0] + 1)
    graph.replay()
    assert y.tolist() == [3, 3]


@on_ranks(2)
def test_a_collective_queues_behind_a_suspended_stream(rank, size):
    x, event = torch.ones(2, device="npu"), torch.npu.ExternalEvent()
    event.wait()
    x *= 3
    handle = dist.all_reduce(x, async_op=True)
    assert not handle.is_completed()
    handle.wait()
    y = x + 1
    event.record(torch.npu.Stream())
    assert handle.is_completed()
    assert y.tolist() == [7, 7]


@on_ranks(2)
def test_mistakes_with_collectives_are_refused(rank, size):
    x = torch.ones(2, device="npu")
    with pytest.raises(RuntimeError, match=r"107025.*work\.wait"):
        on_own_stream(lambda: dist.all_reduce(x, async_op=True))
    with pytest.raises(RuntimeError, match="107027"):
        on_own_stream(dist.barrier)
    inputs = [x + 1]
    graph, _ = on_own_stream(lambda: dist.all_reduce(inputs.pop()))
    with pytest.raises(RuntimeError, match=r"has been freed.*hccl::all_reduce"):
        graph.replay()
