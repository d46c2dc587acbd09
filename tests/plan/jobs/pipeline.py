"""Two stages, of which the second is the larger. They never finish by themselves."""

import tempfile

import torch
import torch.distributed as dist


def stage(rank, folder):
    torch.npu.set_device(rank)
    dist.init_process_group("hccl", f"file://{folder}/store", rank=rank, world_size=2)
    layer = torch.nn.Linear(16384, 16384 * (rank + 1), bias=False, device="npu")
    optimizer = torch.optim.SGD(layer.parameters())
    while True:
        message = torch.ones(1024, 16384, device="npu")
        if rank == 0:
            hidden = layer(message)
            dist.send(hidden.detach(), 1)
            dist.recv(message, 1)
            hidden.backward(message)
        else:
            dist.recv(message, 0)
            layer(message.requires_grad_()).sum().backward()
            dist.send(message.grad, 0)
        optimizer.step()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(stage, (folder,), nprocs=2)
