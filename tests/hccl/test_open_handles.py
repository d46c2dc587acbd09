"""What calls that have not been waited for hold on to."""

import os

import pytest
import torch
import torch.distributed as dist

from support.ranks import on_ranks


def full(value, size=1):
    return torch.full((size,), value, device="npu")


@on_ranks(2)
def test_the_open_messages_of_a_channel_share_a_thread_and_keep_their_order(rank, size):
    threads = len(os.listdir("/proc/self/task"))
    tensors = [full(-1 if rank else index) for index in range(300)]
    if rank == 1:
        works = [dist.irecv(x, 0, tag=index % 3) for index, x in enumerate(tensors)]
        assert len(os.listdir("/proc/self/task")) <= threads + 3
    dist.all_reduce(full(0))
    if rank == 0:
        works = [dist.isend(x, 1, tag=index % 3) for index, x in enumerate(tensors)]
    for work in reversed(works):
        work.wait()
    assert torch.cat(tensors).tolist() == list(range(300))


@on_ranks(2)
def test_dropped_calls_release_their_memory_while_an_older_one_is_still_open(rank, size):
    torch.npu.synchronize()
    token = full(0)
    dist.irecv(full(0), 1 - rank)
    before = torch.npu.memory_allocated()
    for _ in range(20):
        dist.all_reduce(full(1, 1 << 16), async_op=True)
    for _ in range(3):
        dist.all_reduce(token)
    assert torch.npu.memory_allocated() == before
    dist.send(token, 1 - rank)
    torch.npu.synchronize()
    assert torch.npu.memory_allocated() < before


@on_ranks(2)
def test_a_handle_that_is_kept_holds_its_memory_until_the_wait(rank, size):
    torch.npu.synchronize()
    output, token = full(0, 2), full(0)
    before = torch.npu.memory_allocated()
    work = dist.all_gather_single(output, full(1), async_op=True)
    for _ in range(3):
        dist.all_reduce(token)
    assert torch.npu.memory_allocated() > before
    work.wait()
    assert torch.npu.memory_allocated() == before


@on_ranks(2)
def test_the_failure_of_a_dropped_call_outlasts_later_calls(rank, size):
    dist.all_reduce(full(1, rank + 1), async_op=True)
    for _ in range(3):
        dist.all_reduce(full(1))
    torch.npu.synchronize(1 - rank)
    with pytest.raises(dist.DistBackendError, match="disagree"):
        torch.npu.synchronize()
    torch.npu.synchronize()
