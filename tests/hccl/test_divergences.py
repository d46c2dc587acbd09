"""Calls that work here, but that a chip rejects or answers with other data."""

import pytest
import torch
import torch.distributed as dist

from support import found
from support.ranks import Ranks, on_ranks
from torchnpu_sim import report


def value(number):
    return torch.tensor([float(number)]).npu()


def divergences_of(call, *args, **kwargs):
    report(clear=True)
    call(*args, **kwargs)
    return found("divergence")


def exchange(rank, sent_tags, received_tags, batched=False):
    """Each message holds its tag."""
    tags = received_tags if rank else sent_tags
    tensors = [value(-1 if rank else tag) for tag in tags]
    move = dist.irecv if rank else dist.isend
    ops = [dist.P2POp(move, x, 1 - rank, tag=tag) for x, tag in zip(tensors, tags, strict=True)]
    if batched:
        works = dist.batch_isend_irecv(ops)
    else:
        works = [op.op(op.tensor, op.peer, tag=op.tag) for op in ops]
    for work in [*reversed(works), *works]:
        work.wait()
    assert [x.item() for x in tensors] == tags


@pytest.mark.parametrize("batched", [False, True])
@on_ranks(2)
def test_tags_diverge_only_where_they_change_the_order(rank, size, batched):
    swapped = divergences_of(exchange, rank, [1, 2, 3], [2, 1, 3], batched)
    assert swapped == ([("hccl::recv", 2)] if rank else [])
    assert divergences_of(exchange, rank, [2, 1, 3], [2, 1, 3], batched) == []


@pytest.mark.filterwarnings("ignore:.*all_gather_coalesced")
@on_ranks(2)
def test_all_gather_coalesced(rank, size):
    lists = [[value(-1)] for _ in range(size)]
    findings = divergences_of(dist.all_gather_coalesced, lists, [value(rank)])
    assert findings == [("hccl::all_gather_coalesced", 1)]
    assert [x.item() for (x,) in lists] == [0, 1]
    assert divergences_of(dist.all_gather, [value(-1), value(-1)], value(rank)) == []


@on_ranks(2)
def test_gather_knows_only_dst(rank, size):
    for root, options, diverges in [
        (1, {"group_dst": 1}, True),
        (0, {"dst": None}, True),
        (1, {"dst": 1}, False),
        (0, {}, False),
    ]:
        tensors = [value(-1), value(-1)] if rank == root else None
        findings = divergences_of(dist.gather, value(rank), tensors, **options)
        assert findings == [("torch.distributed.gather", 1)] * diverges
        objects = [None, None] if rank == root else None
        findings = divergences_of(dist.gather_object, rank, objects, **options)
        assert findings == [("torch.distributed.gather_object", 1)] * diverges
        assert rank != root or [x.item() for x in tensors] == objects == [0, 1]


def diverge_in_every_way(rank, size):
    exchange(rank, [1, 2], [2, 1])
    dist.all_gather_coalesced([[value(-1)] for _ in range(size)], [value(rank)])
    dist.gather_object(rank, None if rank else [None, None], group_dst=0)
    assert found("divergence") == []


def test_nothing_diverges_from_the_ideal_chip():
    with Ranks(2, TORCHNPU_SIM_CHIP="ideal") as ranks:
        ranks.run(diverge_in_every_way)


def gather_on_the_cpu(rank, size):
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    dist.gather_object(rank, [None], group_dst=0)
    assert not torch.npu.is_initialized()


def test_a_job_on_the_cpu_does_not_start_the_devices():
    with Ranks(1, join=False) as ranks:
        ranks.run(gather_on_the_cpu)
