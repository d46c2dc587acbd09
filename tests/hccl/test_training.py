"""Parallel training follows the loss curve of one CPU process on the whole batch.

The ranks have the sanitizer on, so a false alarm fails these tests.
"""

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import CPUOffloadPolicy, MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

from support.ranks import on_ranks

STEPS = range(6)


def make_model(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 7), nn.Tanh(), nn.Linear(7, 1))


def make_optimizer(model):
    """Not Adam, which would hide a wrong scale of the gradients."""
    return torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, foreach=False)


def train(model, optimizer, steps, device, part=0, parts=1):
    losses = []
    for step in steps:
        batch = torch.randn(16, 6, generator=torch.Generator().manual_seed(step))
        inputs = batch.chunk(parts)[part].to(device)
        loss = (model(inputs).squeeze(1).float() - inputs.sum(1).sin()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    curve = torch.stack(losses)
    if device == "npu":
        dist.all_reduce(curve, dist.ReduceOp.AVG)
    return curve.cpu()


def reference():
    model = make_model()
    return train(model, make_optimizer(model), STEPS, "cpu")


def assert_same_curve(model, part=0, parts=1, **tolerances):
    curve = train(model, make_optimizer(model), STEPS, "npu", part, parts)
    torch.testing.assert_close(curve, reference(), **tolerances)


def sharded(model, **options):
    for module in (model[0], model[2], model):
        fully_shard(module, **options)
    return model


def tensor_parallel(mesh):
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    return parallelize_module(make_model().npu(), mesh, plan)


@on_ranks(2, 4)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gradient_as_bucket_view": True, "bucket_cap_mb": 1e-4},
        {"find_unused_parameters": True},
        {"static_graph": True},
    ],
    ids=str,
)
def test_ddp(rank, size, options):
    model = make_model(seed=rank).npu()  # DDP must broadcast the weights of rank 0
    assert_same_curve(DistributedDataParallel(model, device_ids=[rank], **options), rank, size)


@on_ranks(2)
def test_ddp_with_a_communication_hook(rank, size):
    model = DistributedDataParallel(make_model().npu())
    model.register_comm_hook(None, default_hooks.fp16_compress_hook)
    assert_same_curve(model, rank, size, rtol=5e-3, atol=0)


@on_ranks(2)
def test_ddp_with_synchronised_batch_norm(rank, size):
    def normalised():
        return make_model().insert(1, nn.BatchNorm1d(16))

    model = DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(normalised()).npu())
    curve = train(model, make_optimizer(model), STEPS, "npu", rank, size)
    model = normalised()
    torch.testing.assert_close(curve, train(model, make_optimizer(model), STEPS, "cpu"))


@on_ranks(2, 4)
@pytest.mark.parametrize("reshard", [True, False])
def test_fsdp2(rank, size, reshard):
    assert_same_curve(sharded(make_model(), reshard_after_forward=reshard), rank, size)


@on_ranks(2)
def test_fsdp2_in_mixed_precision(rank, size):
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    assert_same_curve(sharded(make_model(), mp_policy=policy), rank, size, rtol=3e-2, atol=0)


@on_ranks(2)
def test_fsdp2_with_cpu_offload(rank, size):
    assert_same_curve(sharded(make_model(), offload_policy=CPUOffloadPolicy()), rank, size)


@on_ranks(4)
def test_hybrid_sharding(rank, size):
    mesh = init_device_mesh("npu", (2, 2), mesh_dim_names=("replicate", "shard"))
    assert_same_curve(sharded(make_model(), mesh=mesh), rank, size)


@on_ranks(2, 4)
def test_tensor_parallel(rank, size):
    assert_same_curve(tensor_parallel(init_device_mesh("npu", (size,))))


@on_ranks(4)
def test_fsdp2_over_tensor_parallel(rank, size):
    mesh = init_device_mesh("npu", (2, 2), mesh_dim_names=("data", "tensor"))
    model = sharded(tensor_parallel(mesh["tensor"]), mesh=mesh["data"])
    assert_same_curve(model, mesh["data"].get_local_rank(), 2)


@on_ranks(2)
def save_halfway(rank, size, folder):
    model = sharded(make_model())
    optimizer = make_optimizer(model)
    train(model, optimizer, STEPS[:3], "npu", rank, size)
    weights, moments = get_state_dict(model, optimizer)
    checkpoint.save({"weights": weights, "moments": moments}, checkpoint_id=folder)


@on_ranks(2, 4)
def resume(rank, size, folder):
    model = sharded(make_model(seed=1))
    optimizer = make_optimizer(model)
    weights, moments = get_state_dict(model, optimizer)
    checkpoint.load({"weights": weights, "moments": moments}, checkpoint_id=folder)
    set_state_dict(model, optimizer, model_state_dict=weights, optim_state_dict=moments)
    curve = train(model, optimizer, STEPS[3:], "npu", rank, size)
    torch.testing.assert_close(curve, reference()[3:])


def test_a_checkpoint_resumes_on_any_number_of_ranks(tmp_path):
    save_halfway(folder=tmp_path)
    resume(folder=tmp_path)
