"""torch_npu.contrib.transfer_to_npu: code that was written for CUDA."""

import os
import warnings

import pytest
import torch
import torch.distributed as dist

from support import isolated
from support.launcher import CLEAN, stand_in

NPU_0, NPU_1 = torch.device("npu:0"), torch.device("npu:1")


# Importing it takes seconds, so one process makes all the checks.
@isolated(**CLEAN)
def test_cuda_code_runs_on_the_npu(tmp_path):
    stand_in()
    assert torch.cuda.is_available is not torch.npu.is_available
    with pytest.raises((AssertionError, RuntimeError, ValueError)):  # by torch's build
        torch.cuda.get_device_properties("npu:0")
    really_has_cuda = torch.cuda.is_available()

    with warnings.catch_warnings(record=True) as caught:
        stand_in("contrib.transfer_to_npu")
        assert ("once", None, Warning, None, 0) in warnings.filters
    assert {ImportWarning, RuntimeWarning} <= {warning.category for warning in caught}
    assert not torch.npu.is_initialized()

    check_cuda_module(really_has_cuda)
    check_devices_are_rewritten()
    check_classes()
    check_loading(tmp_path)
    check_training()
    check_profiler()
    check_distributed(tmp_path)


def check_cuda_module(really_has_cuda):
    assert torch.cuda.is_available()
    assert torch.cuda.device_count() == 2
    assert torch.cuda.get_device_name("cuda:1") == "Ascend910B2"
    assert torch.cuda.DoubleTensor([1]).dtype == torch.float32
    with torch.cuda.device("cuda:1"):
        assert torch.cuda.current_device() == 1
    assert torch.cuda.Stream(device="cuda:1").device == NPU_1
    with torch.cuda.stream(side := torch.cuda.Stream()):
        assert torch.cuda.current_stream() == side != torch.cuda.default_stream("cuda:0")
    count = torch.zeros((), device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        count += 1
    graph.replay()
    assert count.item() == 1
    torch.cuda.random.manual_seed(7)
    assert torch.npu.initial_seed() == 7

    library = {"__name__": "peft.utils.other", "torch": torch}
    exec("def infer_device(): return torch.cuda.is_available()", library)
    assert library["infer_device"]() == really_has_cuda


def check_devices_are_rewritten():
    x = torch.ones(2)
    for device in ("cuda:1", torch.device("cuda", 1), 1):
        made = [
            torch.randn(2, device=device),
            torch.zeros_like(x, device=device),
            torch.fft.fftfreq(2, device=device),
            x.new_ones(2, device=device),
            x.to(device),
            x.to(device=device, dtype=torch.half),
            x.cuda(device),
            torch.nn.Linear(1, 1).to(device).weight,
            torch.nn.Linear(1, 1).cuda(device).weight,
            torch.nn.Linear(1, 1, device="meta").to_empty(device=device).weight,
        ]
        assert [tensor.device for tensor in made] == [NPU_1] * len(made)
    assert (x.cuda().is_cuda, x.is_cuda) == (True, False)
    assert torch.device("cuda").type == "cuda"
    assert torch.nn.LazyLinear(2).cuda()(x.cuda()).device == NPU_0
    for name, expected in (("meta", "meta"), ("cuda", "npu")):
        with torch.device(name):
            assert torch.ones(1).device.type == expected
    torch.set_default_device("cuda")
    assert torch.tensor(1).device == NPU_0
    torch.set_default_device(None)


def check_classes():
    generator = torch.Generator(device="cuda")
    assert generator.device.type == "npu"
    assert torch.rand(1, device="cuda", generator=generator).device == NPU_0
    assert isinstance(torch.default_generator, torch.Generator)
    assert not isinstance(1, torch.Generator)
    assert torch.Event("cuda").device.type == "npu"
    assert isinstance(torch.cuda.Event(), torch.Event)
    assert torch.jit.script(check_classes) is check_classes


def check_loading(folder):
    path = str(folder / "cuda.pt")
    torch.save(torch.ones(1), path)
    for location in ("cuda:1", {"cpu": "cuda:1"}, 1):
        assert torch.load(path, map_location=location).device == NPU_1
    assert torch.load(path, "cuda:1").device == NPU_1


def check_training():
    model, x = torch.nn.Linear(4, 1).cuda(), torch.randn(8, 4).pin_memory().cuda()
    optimizer, scaler = torch.optim.Adam(model.parameters(), 0.01), torch.cuda.amp.GradScaler(8.0)
    losses = []
    for autocast in (torch.autocast("cuda"), torch.cuda.amp.autocast()):
        with autocast:
            y = model(x)
        assert y.dtype == torch.float16
        losses.append(y.float().square().mean())
        scaler.scale(losses[-1]).backward()
        scaler.step(optimizer)
        scaler.update()
    assert losses[1] < losses[0]
    compiled = torch.compile(lambda v: v.cos().to("cuda") + torch.ones(4, device="cuda"))
    torch.testing.assert_close(compiled(x), x.cos() + 1)


def check_profiler():
    activity = torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[activity.CPU, activity.CUDA]) as profile:
        torch.ones(4, device="cuda").cos()
    assert any(event.device_type.name == "NPU" for event in profile.events())


def check_distributed(folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    assert dist.is_nccl_available()
    assert dist.ProcessGroupNCCL.__name__ == "ProcessGroupHCCL"
    dist.init_process_group("nccl", f"file://{folder}/nccl", rank=0, world_size=1)
    assert dist.get_backend() == dist.get_backend(dist.new_group(backend="nccl")) == "hccl"
    mesh = dist.init_device_mesh("cuda", (1,))
    assert mesh.device_type == "npu"
    sharded = dist.fsdp.fully_shard(torch.nn.Linear(2, 2), mesh=mesh)
    sharded(torch.ones(1, 2).cuda()).sum().backward()
    assert sharded.bias.grad.to_local().tolist() == [1, 1]
    layer = torch.nn.Linear(2, 2).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layer, device_ids=["cuda:0"])
    model(torch.ones(1, 2)).sum().backward()
    assert layer.bias.grad.tolist() == [1, 1]
    dist.destroy_process_group()


@isolated(TORCH_TRANSFER_TO_NPU="yes")
def test_its_variable_takes_only_0_and_1():
    with pytest.raises(ValueError, match="TORCH_TRANSFER_TO_NPU"):
        stand_in()
