"""Each collective against a plain formula over every rank's data."""

import functools
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed import ReduceOp

from support import assert_bit_equal
from support.ranks import on_ranks

REDUCIBLE = ["int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32"]
FORMULAS = {
    "SUM": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
}


def data(rank, *shape, dtype=torch.float32):
    """Small whole numbers, so that the order of a reduction cannot matter."""
    generator = torch.Generator().manual_seed(rank)
    return torch.randint(-3, 4, shape, generator=generator).to(dtype)


def total(size, *shape):
    return sum(data(rank, *shape) for rank in range(size))


def empty(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="npu")


@on_ranks(2, 4)
@pytest.mark.parametrize("name", REDUCIBLE)
def test_all_reduce(rank, size, name):
    dtype = getattr(torch, name)
    inputs = [data(r, 5, 7, dtype=dtype) for r in range(size)]
    expected = {op: functools.reduce(formula, inputs) for op, formula in FORMULAS.items()}
    rounding = None if dtype.is_floating_point else "trunc"
    expected["AVG"] = expected["SUM"].div(size, rounding_mode=rounding)
    for op, result in expected.items():
        x = inputs[rank].npu()
        dist.all_reduce(x, getattr(ReduceOp, op))
        assert_bit_equal(x, result)


@on_ranks(2)
def test_all_reduce_of_bool_complex_scalar_empty_and_premultiplied(rank, size):
    for x, op, expected in [
        (torch.tensor([True, rank == 0, False]), ReduceOp.SUM, torch.tensor([True, True, False])),
        (torch.tensor([1 + 2j]) * (rank + 1), ReduceOp.SUM, torch.tensor([3 + 6j])),
        (torch.tensor(rank + 1), ReduceOp.SUM, torch.tensor(3)),
        (torch.ones(0, 3), ReduceOp.AVG, torch.ones(0, 3)),
        (torch.tensor([rank + 1.0]), dist._make_nccl_premul_sum(0.5), torch.tensor([1.5])),
    ]:
        x = x.npu()
        dist.all_reduce(x, op)
        assert_bit_equal(x, expected)


@on_ranks(2)
def test_a_slice_leaves_its_neighbours_alone_also_in_inference_mode(rank, size):
    with torch.inference_mode():
        x = torch.ones(6, device="npu")
        dist.all_reduce(x[2:4])
        dist.all_reduce(x[3:5], ReduceOp.AVG)
    assert x.tolist() == [1, 1, 2, 2, 1, 1]


@on_ranks(2, 4)
def test_reduce_changes_only_the_root(rank, size):
    x = data(rank, 64).npu()
    dist.reduce(x, dst=1)
    assert_bit_equal(x, total(size, 64) if rank == 1 else data(rank, 64))


@on_ranks(2, 4)
def test_reduce_scatter(rank, size):
    whole, out = data(rank, size, 3).npu(), empty(3)
    dist.reduce_scatter_single(out, whole, ReduceOp.AVG)
    assert_bit_equal(out, total(size, size, 3)[rank] / size)
    assert_bit_equal(whole, data(rank, size, 3))

    uneven, out = list(range(size)), empty(rank)
    dist.reduce_scatter(out, list(data(rank, sum(uneven)).npu().split(uneven)))
    assert_bit_equal(out, total(size, sum(uneven)).split(uneven)[rank])


@on_ranks(2, 4)
@pytest.mark.parametrize("dtype", [torch.float64, torch.int16, torch.bool, torch.complex64])
def test_any_dtype_can_be_moved(rank, size, dtype):
    every = [data(r, 2, 3, dtype=dtype) for r in range(size)]
    mine = every[rank].npu()

    x = every[rank].npu()
    dist.broadcast(x, src=size - 1)
    assert_bit_equal(x, every[-1])

    for expected in (torch.cat(every), torch.stack(every)):
        out = empty(*expected.shape, dtype=dtype)
        dist.all_gather_single(out, mine)
        assert_bit_equal(out, expected)

    out = empty(size, 2, 3, dtype=dtype)
    dist.gather(mine, list(out) if rank == 1 else None, dst=1)
    dist.scatter(x, list(out)[::-1] if rank == 1 else None, src=1)
    assert_bit_equal(x, every[size - 1 - rank])


@on_ranks(2, 4)
def test_all_gather_uneven_into_columns_and_in_place(rank, size):
    outs = [empty(r) for r in range(size)]
    dist.all_gather(outs, data(rank, rank).npu())
    assert_bit_equal(torch.cat(outs), torch.cat([data(r, r) for r in range(size)]))

    columns = empty(5, size)
    dist.all_gather(list(columns.unbind(1)), data(rank, 5).npu())
    assert_bit_equal(columns, torch.stack([data(r, 5) for r in range(size)], dim=1))

    rows = empty(size, 5)
    rows[rank] = data(rank, 5)
    dist.all_gather_single(rows, rows[rank])
    assert_bit_equal(rows, columns.cpu().T)


@on_ranks(2, 4)
def test_all_to_all(rank, size):
    x = data(rank, size, 100_000).npu()
    dist.all_to_all_single(x, x)
    assert_bit_equal(x, torch.stack([data(r, size, 100_000)[rank] for r in range(size)]))

    def rows(source):  # rank s sends s + t rows to rank t
        return [source + target for target in range(size)]

    pieces = [data(r, sum(rows(r)), 2).split(rows(r)) for r in range(size)]
    expected = torch.cat([pieces[r][rank] for r in range(size)])
    out = empty(*expected.shape)
    dist.all_to_all_single(out, torch.cat(pieces[rank]).npu(), rows(rank), rows(rank))
    assert_bit_equal(out, expected)
    out = empty(*expected.shape)
    dist.all_to_all(list(out.split(rows(rank))), [piece.npu() for piece in pieces[rank]])
    assert_bit_equal(out, expected)


@on_ranks(2)
def test_messages_match_by_tag_then_in_order(rank, size):
    if rank == 0:
        works = [dist.isend(data(i, 4).npu(), 1, tag=tag) for i, tag in enumerate([7, 7, 3])]
    else:
        got = empty(3, 4)
        dist.recv(got[2], 0, tag=3)
        works = [dist.irecv(got[i], 0, tag=7) for i in range(2)]
    for work in reversed(works):
        work.wait()
    if rank == 1:
        assert_bit_equal(got, torch.stack([data(i, 4) for i in range(3)]))


@on_ranks(2, 4)
def test_batch_isend_irecv_around_a_ring(rank, size):
    got, left, right = empty(4), (rank - 1) % size, (rank + 1) % size
    batch = [dist.P2POp(dist.irecv, got, left), dist.P2POp(dist.isend, data(rank, 4).npu(), right)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    assert_bit_equal(got, data(left, 4))


@on_ranks(2)
def test_async_op_returns_before_the_other_rank_joins(rank, size):
    x, go = torch.ones(3, device="npu"), torch.zeros(1, device="npu")
    if rank == 0:
        work = dist.all_reduce(x, async_op=True)
        assert not work.is_completed()
        with pytest.raises(dist.DistBackendError, match="did not finish within 5 ms"):
            work.wait(timedelta(milliseconds=5))
        dist.send(go, 1)
    else:
        dist.recv(go, 0)
        work = dist.all_reduce(x, async_op=True)
    while not work.is_completed():
        time.sleep(0.001)
    assert x.tolist() == [2, 2, 2]


@on_ranks(2)
def test_collectives_run_in_order_and_synchronize_waits_for_them(rank, size):
    x = torch.ones(1000, device="npu")
    time.sleep(0.05 * rank)
    for _ in range(10):
        dist.all_reduce(x, async_op=True)
    torch.npu.synchronize()
    assert_bit_equal(x, torch.full((1000,), 1024.0))


@on_ranks(2)
def test_a_wait_frees_dropped_operands_at_once(rank, size):
    before = torch.npu.memory_allocated()
    for _ in range(50):
        dist.all_reduce(torch.ones(1000, device="npu"))
        assert torch.npu.memory_allocated() <= before


@on_ranks(2)
def test_futures_give_device_tensors_and_chain(rank, size):
    def again(future):
        return dist.all_reduce(future.value()[0] + 1, async_op=True).get_future().wait()[0]

    work = dist.all_reduce(data(rank, 4).npu(), async_op=True)
    assert_bit_equal(work.get_future().then(again).wait(), (total(size, 4) + 1) * size)


@on_ranks(2)
@pytest.mark.parametrize("device", [None, torch.device("npu")])
def test_coalescing(rank, size, device):
    xs = [data(rank, n).npu() for n in (2, 4)]
    gathered, scattered = [empty(2 * n) for n in (2, 4)], [empty(n // 2) for n in (2, 4)]
    for collective, outs in [
        (dist.all_gather_single, gathered),
        (dist.reduce_scatter_single, scattered),
        (lambda out, x: dist.all_reduce(x), xs),
    ]:
        with dist._coalescing_manager(device=device, async_ops=True) as batch:
            for out, x in zip(outs, xs, strict=True):
                collective(out, x)
        batch.wait()
    for i, n in enumerate((2, 4)):
        assert_bit_equal(gathered[i], torch.cat([data(0, n), data(1, n)]))
        assert_bit_equal(scattered[i], total(size, n).chunk(2)[rank])
        assert_bit_equal(xs[i], total(size, n))


@on_ranks(2)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_all_gather_coalesced(rank, size):
    outs = [[empty(2), empty(3)] for _ in range(size)]
    dist.all_gather_coalesced(outs, [data(rank, 2).npu(), data(rank, 3).npu()])
    for r in range(size):
        assert_bit_equal(torch.cat(outs[r]), torch.cat([data(r, 2), data(r, 3)]))


@on_ranks(2)
def test_functional_collectives(rank, size):
    x, world = data(rank, 4).npu(), dist.group.WORLD
    both = torch.stack([data(0, 4), data(1, 4)])
    for result, expected in [
        (functional.all_reduce(x, "avg", world), both.mean(0)),
        (functional.broadcast(x, 1, world), both[1]),
        (functional.all_gather_tensor(x, 0, world), both.flatten()),
        (functional.reduce_scatter_tensor(x, "sum", 0, world), both.sum(0).chunk(2)[rank]),
        (functional.all_to_all_single(x, None, None, world), both.chunk(2, 1)[rank].flatten()),
    ]:
        assert_bit_equal(result.wait(), expected)


@on_ranks(4)
def test_subgroups(rank, size):
    group = [dist.new_group(ranks) for ranks in ([0, 2], [1, 3])][rank % 2]
    x = torch.tensor([10**rank], device="npu")
    dist.all_reduce(x, group=group)
    assert x.item() == (1010 if rank % 2 else 101)
    x.fill_(rank)
    dist.broadcast(x, src=2 + rank % 2, group=group)
    assert x.item() == 2 + rank % 2
    dist.destroy_process_group(group)


@on_ranks(2, 4)
def test_object_collectives(rank, size):
    every = [{"rank": "x" * r} for r in range(size)]
    got = [None] * size
    dist.all_gather_object(got, every[rank])
    assert got == every
    got = [None] * size
    dist.gather_object(every[rank], got if rank == 0 else None)
    dist.broadcast_object_list(got, src=0)
    assert got == every
    got = [None]
    dist.scatter_object_list(got, every, src=1)
    assert got == [every[rank]]
    if rank == 0:
        dist.send_object_list([every], dst=1)
    elif rank == 1:
        dist.recv_object_list(got, src=0)
        assert got == [every]


@on_ranks(4)
def test_barrier_holds_everyone_until_the_last_arrives(rank, size, tmp_path):
    time.sleep(0.02 * rank)
    (tmp_path / str(rank)).touch()
    dist.barrier(device_ids=[rank])
    assert len(list(tmp_path.iterdir())) == size
