"""all_reduce between two ranks on loopback: hccl on npu tensors against Gloo on CPU tensors."""

import os
import statistics
import tempfile
import time

import torch
import torch.distributed as dist
from timing import duration, print_table

import torchnpu_sim  # noqa: F401

RANKS = 2
ROUNDS = 21
SIZES = {"4 KiB": 4 << 10, "1 MiB": 1 << 20, "64 MiB": 64 << 20}


def median_seconds(nbytes: int) -> dict[str, float]:
    """The devices take turns. Rounds are counted, not timed, so that the ranks stay in step."""
    tensors = {device: torch.zeros(nbytes // 4, device=device) for device in ("cpu", "npu")}
    samples: dict[str, list[float]] = {device: [] for device in tensors}
    for _ in range(ROUNDS):
        for device, tensor in tensors.items():
            dist.barrier()
            start = time.perf_counter()
            dist.all_reduce(tensor)
            samples[device].append(time.perf_counter() - start)
    return {device: statistics.median(seconds) for device, seconds in samples.items()}


def run_rank(rank: int, store: str) -> None:
    torch.set_num_threads(1)  # as torchrun does
    torch.npu.set_device(rank)
    dist.init_process_group("cpu:gloo,npu:hccl", f"file://{store}", rank=rank, world_size=RANKS)
    rows = []
    for name, nbytes in SIZES.items():
        gloo, hccl = median_seconds(nbytes).values()
        rows.append([name, duration(gloo), duration(hccl), f"{hccl / gloo:.2f}"])
    if rank == 0:
        print_table("all_reduce of float32, 2 ranks", ["size", "gloo", "hccl", "ratio"], rows)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(
            run_rank, (f"{folder}/store",), nprocs=RANKS, start_method="fork"
        )
