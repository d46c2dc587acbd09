"""The chip's limits, bad arguments, ranks that disagree or die, and missing waits."""

import inspect
import os
import re
import signal
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

from support import assert_bit_equal
from support.ranks import Ranks, join_group, on_ranks
from torchnpu_sim import report


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).npu()


def assert_group_works(size):
    x = ones(2)
    dist.all_reduce(x)
    assert x.tolist() == [size, size]


def reduce_limited_dtypes(rank, size, accepted):
    join_group()
    chip = os.environ["TORCHNPU_SIM_CHIP"]
    for name, values, results in [
        ("bfloat16", (1.5, 2), {"SUM": 3.5}),
        ("float64", (1, 2**-40), {"SUM": 1 + 2**-40}),
        ("uint64", (2**63 + 2, 4), {"SUM": 2**63 + 6, "MAX": 2**63 + 2, "AVG": 2**62 + 3}),
        ("uint32", (2**31 + 2, 4), {"MIN": 4, "AVG": 2**30 + 3}),
    ]:
        for op, result in results.items():
            x = torch.tensor([values[rank]], dtype=getattr(torch, name)).npu()
            if name in accepted:
                dist.all_reduce(x, getattr(ReduceOp, op))
                assert x.cpu().item() == result
            else:
                refusal = f"all_reduce: reducing {name} .* on {chip}. Accepted.*float32.*=ideal"
                with pytest.raises(RuntimeError, match=refusal):
                    dist.all_reduce(x, getattr(ReduceOp, op))


@pytest.mark.parametrize(
    ("chip", "accepted"),
    [
        ("Ascend910A", []),
        ("Ascend910B2", ["bfloat16"]),
        ("Ascend950", ["bfloat16", "float64", "uint64"]),
        ("ideal", ["bfloat16", "float64", "uint64", "uint32"]),
    ],
)
def test_dtypes_of_reductions_by_chip(chip, accepted):
    with Ranks(2, join=False, TORCHNPU_SIM_CHIP=chip) as ranks:
        ranks.run(reduce_limited_dtypes, accepted=accepted)


@on_ranks(2)
def test_refusals_are_findings_at_the_callers_line(rank, size):
    double, byte = ones(2, dtype=torch.float64), ones(2, dtype=torch.uint8)
    for op, cause, call in [
        ("all_reduce", "ReduceOp.BOR", lambda: dist.all_reduce(byte, ReduceOp.BOR)),
        ("reduce", "float64", lambda: dist.reduce(double, 0)),
        ("reduce_scatter", "float64", lambda: dist.reduce_scatter_single(double[:1], double)),
        ("reduce_scatter", "uint8", lambda: dist.reduce_scatter_single(byte[:1], byte)),
        ("broadcast", "not contiguous", lambda: dist.broadcast(ones(2, 3).T, 0)),
        ("recv", "any rank", lambda: dist.recv(double)),
    ]:
        report(clear=True)
        with pytest.raises(RuntimeError, match=f"hccl::{op}: .*{cause}.*910B2. Accepted.*=ideal"):
            call()
        (finding,) = report().findings
        assert (finding.kind, finding.op) == ("refusal", f"hccl::{op}")
        assert (finding.file, finding.line) == (__file__, call.__code__.co_firstlineno)
    assert double.cpu().tolist() == [1, 1]


def use_what_chips_refuse(rank, size):
    x = torch.tensor([0b0110 >> rank], device="npu")
    dist.all_reduce(x, ReduceOp.BXOR)
    assert x.item() == 0b0101
    x = ones(2, 3)
    dist.all_reduce(x[:, 1])
    assert x.tolist() == [[1, 2, 1]] * 2
    if rank == 1:
        dist.send(torch.arange(6.0).npu().view(3, 2).T, 0)
    else:
        assert dist.recv(x) == 1
        assert_bit_equal(x, torch.arange(6.0).view(3, 2).T)


def test_the_ideal_chip_lifts_every_refusal():
    with Ranks(2, TORCHNPU_SIM_CHIP="ideal") as ranks:
        ranks.run(use_what_chips_refuse)


def gather_twice(rank, size, log):
    with open(log, "w") as file:
        os.dup2(file.fileno(), 2)
    for _ in range(2):
        dist.gather(ones(1), [ones(1)])


def test_gather_warns_once(tmp_path):
    with Ranks(1) as ranks:
        ranks.run(gather_twice, log=tmp_path / "log")
    assert (tmp_path / "log").read_text().count("emulates gather with all_gather") == 1


@on_ranks(2)
def test_bad_arguments_are_refused_before_anything_happens(rank, size):
    x, world = ones(4), dist.group.WORLD
    for message, call in [
        ("BAND is not defined for float32", lambda: dist.all_reduce(x, ReduceOp.BAND)),
        ("must be dense", lambda: dist.all_reduce(torch.ones(2).to_sparse().npu())),
        ("must be dense", lambda: dist.broadcast(torch.ones(2).to_sparse().npu(), 0)),
        ("one is on cpu", lambda: dist.all_gather([x, torch.ones(4)], x)),
        (f"one is on npu:{1 - rank}", lambda: dist.all_gather([x, x.npu(1 - rank)], x)),
        ("each of the 2 ranks, but got 1", lambda: dist.all_gather([x], x)),
        ("2 times 4 elements, but has 4", lambda: dist.all_gather_single(x, x)),
        ("one dtype", lambda: dist.all_gather_single(ones(8, dtype=torch.int32), x)),
        ("this rank's input has 1", lambda: dist.reduce_scatter(x, [x[:1], x[:1]])),
        ("do not divide", lambda: dist.all_to_all_single(ones(3), ones(3))),
        ("do not partition", lambda: dist.all_to_all_single(ones(4), x, [2, 2], [5, -1])),
        ("no rank 2", lambda: dist.broadcast(x, group_src=2)),
        ("no rank 2", lambda: world.send([x], 2, 0)),
        ("its own peer", lambda: world.recv([x], rank, 0)),
        ("must not be negative", lambda: dist.isend(x, 1 - rank, tag=-1)),
    ]:
        with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
            call()
    assert x.add_(1).tolist() == [2] * 4
    assert_group_works(size)


@on_ranks(2, 4)
def test_ranks_that_disagree_all_get_an_error(rank, size):
    odd = rank == 1
    with pytest.raises(dist.DistBackendError, match=r"SUM of 2 float32.*rank 1.*SUM of 9 float32"):
        dist.all_reduce(ones(9 if odd else 2))
    with pytest.raises(dist.DistBackendError, match="0 calls broadcast, but rank 1 calls barrier"):
        dist.barrier(device_ids=[rank]) if odd else dist.broadcast(ones(1), 0)
    with pytest.raises(dist.DistBackendError, match="0 sends 8 bytes to rank 1, which expects 4"):
        dist.broadcast(ones(1 if odd else 2), 0, async_op=True).get_future().wait()
    dist.all_reduce(ones(rank + 1), async_op=True)
    with pytest.raises(dist.DistBackendError, match="disagree"):
        torch.npu.synchronize()
    if rank == 0:
        dist.send(ones(3), 1)
    elif odd:
        with pytest.raises(dist.DistBackendError, match=r"sends 12 bytes .* expects 4"):
            dist.recv(ones(1), 0)
    assert_group_works(size)


def lose_the_last_rank(rank, size):
    assert_group_works(size)
    dist.barrier(device_ids=[rank])
    if rank == size - 1:
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(dist.DistBackendError, match=f"all_reduce.* rank {size - 1} has exited"):
        dist.all_reduce(ones(1))
    with pytest.raises(dist.DistBackendError, match=f"recv failed .* rank {size - 1} has exited"):
        dist.recv(ones(1), size - 1)
    dist.destroy_process_group()


@pytest.mark.parametrize("size", [2, 4])
def test_a_rank_that_dies_is_named_by_the_others(size):
    with Ranks(size) as ranks:
        ranks.run(lose_the_last_rank, dying=[size - 1])


def wait_for_a_rank_that_never_comes(rank, size):
    if rank == 0:
        dist.group.WORLD.set_timeout(timedelta(milliseconds=200))
        with pytest.raises(dist.DistBackendError, match=r"(?s)rank 1 .* the timeout.*200ms"):
            dist.all_reduce(ones(1))


def test_a_rank_that_hangs_times_out():
    with Ranks(2) as ranks:
        ranks.run(wait_for_a_rank_that_never_comes)


@on_ranks(2)
def test_a_missing_wait_names_the_collective_and_both_lines(rank, size):
    x = ones(4)
    report(clear=True)
    line = inspect.currentframe().f_lineno
    work = dist.all_reduce(x, async_op=True)
    with pytest.raises(RuntimeError) as race:
        x.sum()
    message = str(race.value)
    place = re.escape(f"of npu:{rank} at {__file__}:{line + 1}")
    assert re.search(rf"hccl::all_reduce writes on hccl stream \d+ {place}", message)
    assert f"{__file__}:{line + 3}" in message
    assert "work.wait()" in message
    assert [finding.kind for finding in report().findings] == ["race"]
    work.wait()
    assert x.sum().item() == 8


@on_ranks(2)
def test_an_input_in_flight_may_be_read_but_not_written(rank, size):
    buffer = ones(10)
    x, out, rest = buffer.split([2, 4, 4])
    work = dist.all_gather_single(out, x, async_op=True)
    rest.add_(x.sum())
    with pytest.raises(RuntimeError, match="hccl::all_gather reads"):
        x.zero_()
    work.wait()
    assert buffer.tolist() == [1] * 6 + [3] * 4


@on_ranks(2)
def test_a_wait_orders_only_the_stream_that_waits(rank, size):
    x, side = ones(4), torch.npu.Stream()
    with torch.npu.stream(side):
        dist.all_reduce(x)
    with pytest.raises(RuntimeError, match="hccl::all_reduce writes"):
        x.sum()
    torch.npu.current_stream().wait_stream(side)
    assert x.sum().item() == 8


@on_ranks(2)
def test_a_wait_covers_the_earlier_collectives_of_its_own_group_only(rank, size):
    first, second = dist.new_group(), dist.new_group()
    x, y = ones(4), ones(4)
    work = dist.all_reduce(x, group=first, async_op=True)
    dist.all_reduce(y, group=second, async_op=True)
    dist.all_reduce(ones(1), group=second)
    assert y.sum().item() == 8
    with pytest.raises(RuntimeError, match="hccl::all_reduce writes"):
        x.sum()
    work.wait()
    assert x.sum().item() == 8


@on_ranks(2)
def test_a_receive_needs_a_wait_of_its_own(rank, size):
    x, peer = ones(4), 1 - rank
    received = dist.irecv(x, peer)
    dist.send(ones(4) * 3, peer)
    dist.all_reduce(ones(1))
    with pytest.raises(RuntimeError, match="hccl::recv writes"):
        x.sum()
    received.wait()
    assert x.tolist() == [3] * 4


@on_ranks(2)
def test_messages_from_one_peer_arrive_in_order(rank, size):
    large, small = ones(1 << 22), ones(1)
    if rank == 0:
        works = [dist.isend(x * 5, 1) for x in (large, small)]
    else:
        works = [dist.irecv(x, 0) for x in (large, small)]
    works[1].wait()
    assert works[0].is_completed()
    assert large.min().item() == [1, 5][rank]


@on_ranks(2)
def test_the_future_of_a_batch_covers_all_its_calls(rank, size):
    x, peer = ones(4), 1 - rank
    batch = [dist.P2POp(dist.isend, ones(4) * 3, peer), dist.P2POp(dist.irecv, x, peer)]
    (work,) = dist.batch_isend_irecv(batch)
    work.get_future().wait()
    assert x.tolist() == [3] * 4


@on_ranks(2)
def test_a_collective_waits_only_for_the_current_stream(rank, size):
    x, side = ones(4), torch.npu.Stream()
    with torch.npu.stream(side):
        x.mul_(2)
    with pytest.raises(RuntimeError, match=r"later: +hccl::all_reduce writes"):
        dist.all_reduce(x)
    dist.barrier(device_ids=[rank])  # waits for every stream
    dist.all_reduce(x)
    assert x.tolist() == [4] * 4


@on_ranks(2)
def test_an_operand_may_be_freed_while_in_flight(rank, size):
    out = ones(4)
    work = dist.all_gather_single(out, ones(2) * rank, async_op=True)
    others = [ones(2) * 7 for _ in range(4)]
    work.wait()
    others += [ones(2) * 7 for _ in range(4)]
    assert out.tolist() == [0, 0, 1, 1]
