"""Fits a line with DistributedDataParallel, on one simulated card for each rank.

torchrun --nproc-per-node 2 examples/train_data_parallel.py
"""

import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import torchnpu_sim  # noqa: F401


def main() -> None:
    device = torch.device("npu", int(os.environ["LOCAL_RANK"]))
    torch.npu.set_device(device)
    dist.init_process_group("hccl", device_id=device)
    torch.manual_seed(dist.get_rank())  # each rank draws its own part of the batch

    model = DistributedDataParallel(torch.nn.Linear(8, 1, device=device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(21):
        inputs = torch.randn(32, 8, device=device)
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 5 == 0:
            mean = loss.detach()
            dist.all_reduce(mean, dist.ReduceOp.AVG)
            if dist.get_rank() == 0:
                print(f"step {step:2}: loss {mean.item():.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
