"""The memory of graphs."""

import os

import pytest
import torch

from support import isolated, run_isolated
from support.graphs import captured
from support.launcher import stand_in

MIB = 1 << 20
both_kinds_of_segment = pytest.mark.parametrize("expandable", [False, True])


def with_segments(test, expandable):
    run_isolated(test, env={"PYTORCH_NPU_ALLOC_CONF": f"expandable_segments:{expandable}"})


def test_a_pool_is_named_by_who_made_it():
    handle = torch.npu.graph_pool_handle()
    assert handle[0] == 0
    assert handle != torch.npu.graph_pool_handle()
    assert captured(list, pool=handle)[0].pool() == handle
    first = captured(list)[0]
    assert first.pool()[0] > 0 == first.pool()[1]
    assert captured(list, pool=first.pool())[0].pool() == first.pool()


def freed_memory_stays_with_the_pool():
    x = torch.ones(3 * MIB, device="npu")
    torch.npu.empty_cache()
    alone = torch.npu.memory_reserved()
    first, address = captured(lambda: x.cos().data_ptr())
    reserved = torch.npu.memory_reserved()
    assert reserved > alone
    pools = {segment["segment_pool_id"] for segment in torch.npu.memory_snapshot()}
    assert pools == {(0, 0), first.pool()}

    with torch.npu.stream(torch.npu.graph.default_capture_stream):
        assert torch.empty_like(x).data_ptr() != address
    assert captured(lambda: x.sin().data_ptr())[1] != address
    second, reused = captured(lambda: x.sin().data_ptr(), pool=first.pool())
    assert reused == address

    first.reset()
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == reserved
    del second
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == alone


@both_kinds_of_segment
def test_freed_memory_stays_with_the_pool(expandable):
    with_segments(freed_memory_stays_with_the_pool, expandable)


def weak_results_share_their_bytes():
    weak = stand_in()._C._weak_ref_tensor
    x, pool = torch.ones(300, device="npu"), torch.npu.graph_pool_handle()
    allocated = torch.npu.memory_allocated()
    wide, a = captured(lambda: weak(x + 1), pool=pool)
    narrow, b = captured(lambda: weak(x[:4] + 2), pool=pool)
    assert torch.npu.memory_allocated() == allocated
    wide.replay()
    assert a.tolist() == [2] * 300
    narrow.replay()  # the classic mistake of a shared pool
    assert (b.tolist(), a.tolist()) == ([3] * 4, [3] * 4 + [2] * 296)

    del wide, narrow
    torch.npu.empty_cache()
    with pytest.raises(RuntimeError, match="not in a live npu allocation"):
        a.sum()


@both_kinds_of_segment
def test_weak_results_share_their_bytes(expandable):
    with_segments(weak_results_share_their_bytes, expandable)


def test_a_result_outlives_its_graph():
    x = torch.ones(4, device="npu")
    graph, y = captured(lambda: x + 1)
    graph.replay()
    del graph
    torch.npu.empty_cache()
    assert y.tolist() == [2] * 4


def test_an_input_from_another_pool_is_gone_only_with_that_pool():
    x = torch.ones(4, device="npu")
    first, results = captured(lambda: [x + 1])
    second, y = captured(lambda: results.pop() * 2)
    first.replay()
    second.replay()
    assert y.tolist() == [4] * 4
    del first
    torch.npu.empty_cache()
    with pytest.raises(RuntimeError, match="has been freed"):
        second.replay()


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_a_block_of_record_stream_is_not_reused_within_the_capture():
    x, side = torch.ones(4, device="npu"), torch.npu.Stream()

    def work():
        a = x + 1
        side.wait_stream(torch.npu.current_stream())
        with torch.npu.stream(side):
            b = a * 2
        a.record_stream(side)
        del a
        c = x + 5
        torch.npu.current_stream().wait_stream(side)
        return b + c

    graph, y = captured(work)
    graph.replay()
    assert y.tolist() == [10] * 4


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_a_capture_can_run_out_of_memory_and_a_replay_cannot():
    x = torch.ones(6 * MIB, device="npu")
    with pytest.raises(torch.OutOfMemoryError):
        captured(lambda: (x + 1, x + 2))
    graph, y = captured(lambda: x + 1)
    with pytest.raises(torch.OutOfMemoryError):
        x + 1
    graph.replay()
    assert y[-1].item() == 2


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("sanitize", ["0", "1"])
@isolated()
def test_ten_thousand_replays_leave_memory_flat(sanitize):
    os.environ["TORCHNPU_SIM_SANITIZE"] = sanitize
    x, event, side = torch.zeros(256, device="npu"), torch.npu.ExternalEvent(), torch.npu.Stream()
    graph, y = captured(lambda: (event.wait(), x.add_(1) * 2)[1])

    def replay(times):
        for _ in range(times):
            graph.replay()
            event.record(side)

    replay(2000)
    statistics, resident = torch.npu.memory_stats(), resident_bytes()
    replay(10_000)
    assert torch.npu.memory_stats() == statistics
    assert resident_bytes() - resident < MIB // 2
    assert y[0].item() == 24_000
