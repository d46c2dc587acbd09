"""Two ranks train half of the batch each, with the stage of ZeRO that the argument names."""

import os
import sys
import tempfile

import torch
import torch.distributed as dist

RANKS = 2


def train(rank, stage, folder):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(RANKS))
    import deepspeed
    from reference import LEARNING_RATE, STEPS, TOKENS, assert_same_losses, tiny_model, train_on_cpu

    # The ranks meet in a file: a launcher's TCP store would listen on every interface.
    deepspeed.init_distributed(
        init_method=f"file://{folder}/store", rank=rank, world_size=RANKS, auto_mpi_discovery=False
    )
    assert dist.get_backend() == "hccl"

    model = tiny_model()
    expected = train_on_cpu(model)
    config = {
        "train_batch_size": len(TOKENS),
        "gradient_clipping": 0,
        "optimizer": {"type": "AdamW", "params": {"lr": LEARNING_RATE, "weight_decay": 0}},
        "zero_optimization": {
            "stage": stage,
            "reduce_bucket_size": 4096,  # the default is 2 GB
            "stage3_param_persistence_threshold": 0,  # or weights this small would stay whole
        },
    }
    engine, *_ = deepspeed.initialize(
        model=model, model_parameters=model.parameters(), config=config
    )
    assert engine.device == torch.device("npu", rank)
    assert (model.lm_head.weight.numel() == 0) == (stage == 3)

    tokens, losses = TOKENS.chunk(RANKS)[rank].to(engine.device), []
    for _ in range(STEPS):
        loss = engine(tokens, labels=tokens).loss
        engine.backward(loss)
        engine.step()
        mean = loss.detach().clone()
        dist.all_reduce(mean, dist.ReduceOp.AVG)
        losses.append(mean.item())
    assert_same_losses(losses, expected)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train, (int(sys.argv[1]), folder), nprocs=RANKS)
