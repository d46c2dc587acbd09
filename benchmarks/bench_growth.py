"""The cost of a call as unfinished work piles up, with the sanitizer on. It should stay flat."""

import functools
import os
import tempfile
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from timing import duration, print_table

import torchnpu_sim  # noqa: F401

RANKS = 2
COUNTS = (100, 1_000, 10_000)
ROUNDS = 3

Work = Callable[[torch.Tensor], None]


@functools.cache
def alone() -> dist.ProcessGroup:
    """A group of this rank only, where no round trip hides the bookkeeping."""
    return dist.new_subgroups(1)[0]


def open_collectives(rows: torch.Tensor) -> None:
    for work in [dist.all_reduce(row, group=alone(), async_op=True) for row in rows]:
        work.wait()


def dropped_collectives(rows: torch.Tensor) -> None:
    for row in rows:
        dist.all_reduce(row, group=alone(), async_op=True)


def open_messages(rows: torch.Tensor) -> None:
    start = dist.irecv if dist.get_rank() else dist.isend
    for work in [start(row, 1 - dist.get_rank()) for row in rows]:
        work.wait()


def copies_out_and_back(rows: torch.Tensor) -> None:
    buffer = torch.empty(rows.shape, pin_memory=True)
    for row, parked in zip(rows, buffer, strict=True):
        parked.copy_(row, non_blocking=True)
        row.copy_(parked, non_blocking=True)


WORKS: dict[str, Work] = {
    "all_reduce, waited for at the end": open_collectives,
    "all_reduce, handles dropped": dropped_collectives,
    "isend, waited for at the end": open_messages,
    "a row to pinned memory and back": copies_out_and_back,
}


def cpu_seconds_per_row(work: Work, count: int) -> float:
    rows = torch.zeros(count, 64, device="npu")
    dist.barrier(device_ids=[dist.get_rank()])
    start = time.process_time()
    work(rows)
    torch.npu.synchronize()
    return (time.process_time() - start) / count


def measure(rank: int, store: str) -> None:
    torch.set_num_threads(1)
    torch.npu.set_device(rank)
    dist.init_process_group("hccl", f"file://{store}", rank=rank, world_size=RANKS)
    table = []
    for name, work in WORKS.items():
        best = [min(cpu_seconds_per_row(work, count) for _ in range(ROUNDS)) for count in COUNTS]
        table.append([name, *map(duration, best)])
    if rank == 0:
        print_table("CPU time per call", ["work", *(f"{n:,} calls" for n in COUNTS)], table)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ.update(GLOO_SOCKET_IFNAME="lo", TORCHNPU_SIM_SANITIZE="1")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(
            measure, (f"{folder}/store",), nprocs=RANKS, start_method="fork"
        )
