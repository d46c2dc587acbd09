"""The ways to make a group, and to end one."""

import re
import socket
import warnings

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

from support import ROOT, run_python
from support.ranks import LOOPBACK, Ranks, join_group
from torchnpu_sim._hccl import ProcessGroupHCCL


def start_use_and_destroy(rank, size, backend, bind, devices):
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", "barrier")
    join_group(backend, device_id=torch.device("npu", rank) if bind else None)
    mesh = init_device_mesh(devices[-1], (1, 2))
    assert dist.get_process_group_ranks(mesh.get_group(0)) == [rank]
    for group in (dist.group.WORLD, dist.new_group([0, 1]), mesh.get_group(1)):
        assert {device.type for device in group._device_types} == set(devices)
        if "npu" in devices:
            assert isinstance(group._get_backend(torch.device("npu")), ProcessGroupHCCL)
        for device in devices:
            x = torch.tensor([rank + 1], device=device)
            dist.all_reduce(x, group=group)
            assert x.item() == 3
        dist.barrier(group)
    dist.destroy_process_group()


@pytest.mark.parametrize(
    ("backend", "bind", "devices"),
    [
        ("hccl", False, ["npu"]),
        ("hccl", True, ["npu"]),
        (None, False, ["npu"]),
        (None, True, ["npu"]),
        ("cpu:gloo,npu:hccl", False, ["cpu", "npu"]),
        ("cpu:gloo,npu:hccl", True, ["cpu", "npu"]),
        ("cpu:gloo", False, ["cpu"]),
    ],
)
def test_ways_to_initialise(backend, bind, devices):
    with Ranks(2, join=False) as ranks:
        ranks.run(start_use_and_destroy, backend=backend, bind=bind, devices=devices)


def reduce_in_detailed_debug_mode(rank, size):
    dist.set_debug_level(dist.DebugLevel.DETAIL)
    join_group()
    x = torch.ones(1, device="npu")
    with torch.profiler.profile() as profile:
        dist.all_reduce(x)
    assert x.item() == 2
    assert "hccl::all_reduce" in [event.name for event in profile.events()]


def test_torchs_debug_wrapper_and_profiler():
    with Ranks(2, join=False) as ranks:
        ranks.run(reduce_in_detailed_debug_mode)


def test_exit_is_clean_with_a_live_group_and_work_in_flight(tmp_path):
    code = f"""
        import os, sys, torch, torchnpu_sim, torch.distributed as dist
        child = os.fork()
        rank = int(child == 0)
        dist.init_process_group("hccl", "file://{tmp_path}/store", rank=rank, world_size=2)
        x = torch.ones(1 << 20, device="npu")
        never = dist.irecv(torch.ones(1, device="npu"), 1 - rank)
        dist.all_reduce(x, dist.ReduceOp.AVG, async_op=True)
        if child:
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    result = run_python(code=code, env=LOOPBACK)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_example_under_torchrun():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    result = run_python(
        *("-m", "torch.distributed.run", "--nproc-per-node=2"),
        *("--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"),
        ROOT / "examples/train_data_parallel.py",
        env=LOOPBACK,
    )
    assert result.returncode == 0, result.stderr
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)]
    assert losses[-1] < losses[0] / 10
