"""Trains under each kind of data parallelism that the arguments name, and prints the peaks."""

import gc
import os
import sys

import torch
import torch.distributed as dist
from torch import nn

STEPS = 3


def network():
    """Its first dimensions do not divide evenly, and it has tensors on both sides of 256 KiB."""
    blocks = (
        nn.Sequential(nn.LayerNorm(320), nn.Linear(320, 1025), nn.GELU(), nn.Linear(1025, 320))
        for _ in range(3)
    )
    return nn.Sequential(*blocks)


def plain_steps(model):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        model(torch.randn(96, 320).npu()).square().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


def ddp():
    plain_steps(nn.parallel.DistributedDataParallel(network().npu(), bucket_cap_mb=2))


def fsdp2():
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    model = network()
    for module in [*model, model]:
        fully_shard(module, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
    plain_steps(model)


def zero(stage):
    import deepspeed

    config = {
        "train_micro_batch_size_per_gpu": 96,
        "gradient_clipping": 1.0,
        "bf16": {"enabled": True},
        "optimizer": {"type": "AdamW", "params": {"lr": 1e-3}},
        "zero_optimization": {
            "stage": stage,
            "reduce_bucket_size": 500_000,
            "sub_group_size": 300_000,  # so the optimizer is called several times in a step
        },
    }
    model = network()
    engine, *_ = deepspeed.initialize(
        model=model, model_parameters=model.parameters(), config=config
    )
    for step in range(STEPS):
        engine.backward(engine(torch.randn(96, 320).bfloat16().npu()).square().mean())
        engine.step()
        print(f"step {step + 1}")
    engine.save_checkpoint("checkpoints")


KINDS = {"ddp": ddp, "fsdp2": fsdp2, "zero2": lambda: zero(2), "zero3": lambda: zero(3)}

if __name__ == "__main__":
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl", os.environ.get("MEETING"), rank=rank, world_size=size)
    for kind in (word for word in sys.argv[1:] if not word.startswith("--")):
        KINDS[kind]()
        print("peaks", kind, torch.npu.max_memory_allocated(), torch.npu.max_memory_reserved())
        gc.collect()
        torch.npu.empty_cache()
        torch.npu.reset_peak_memory_stats()
    dist.destroy_process_group()
