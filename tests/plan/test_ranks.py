"""One process for many ranks."""

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

from support import isolated
from support.planning import JOBS, MIB, command, on_two_real_ranks, start_plan
from support.warm import warm

JOB = JOBS / "data_parallel.py"
PARAMETERS = 3 * (2 * 320 + 2 * 320 * 1025 + 1025 + 320)


def assert_same_peaks(real, planned, kinds):
    assert (real.status, planned.status) == (0, 0), real.output + planned.output
    assert len(real.lines("peaks")) == kinds
    assert planned.lines("peaks") == real.lines("peaks")
    (peak, *_), (planned_peak, *_) = real.report.peak_memory, planned.report.peak_memory
    assert planned_peak == peak


def test_ddp_and_fsdp2_under_torchrun_have_the_peaks_of_two_real_ranks(tmp_path):
    real = on_two_real_ranks("python", JOB, "ddp", "fsdp2", folder=tmp_path)
    torchrun = ["python", "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    planned = command("plan", "--steps=9", "--", *torchrun, JOB, "ddp", "fsdp2", folder=tmp_path)
    assert_same_peaks(real, planned, kinds=2)
    assert (planned.report.processes, planned.report.plan.ranks) == (1, 2)


@pytest.mark.libraries
@pytest.mark.parametrize("kind", ["zero2", "zero3"])
def test_zero_has_the_peaks_of_two_real_ranks(kind, tmp_path):
    real = on_two_real_ranks("python", JOB, kind, folder=tmp_path)
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    planned = command("plan", "--ranks", "2", "--", "python", JOB, kind, folder=tmp_path)
    assert_same_peaks(real, planned, kinds=1)
    assert len(planned.report.plan.steps) == 3
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == files
    assert any("optim_states" in each.path for each in planned.report.plan.files_left_out)


@pytest.mark.libraries
def test_the_launcher_of_deepspeed_stops_after_whole_steps(tmp_path):
    launcher = ["python", "-m", "deepspeed.launcher.runner", "--num_gpus", "2"]
    planned = command("plan", "--steps", "2", "--", *launcher, JOB, "zero3", folder=tmp_path)
    plan = planned.report.plan
    assert (planned.status, plan.ranks, plan.stopped) == (0, 2, True), planned.output
    assert planned.lines("step") == ["step 1", "step 2"]


@pytest.mark.slow
def test_accelerate_launch_and_the_volume_of_ddp(tmp_path):
    launcher = ["python", "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=4"]
    launcher += ["--main_process_port=0"]  # or it would probe the default one
    planned = command("plan", "--", *launcher, JOB, "ddp", folder=tmp_path)
    plan = planned.report.plan
    assert (planned.status, plan.ranks) == (0, 4), planned.output
    assert plan.steps[-1].collective_bytes == {"all_reduce": 4 * PARAMETERS}


def check_collectives(group, device):
    size = dist.get_world_size(group)
    row = [1.0, 2.0]

    def tensor(values=row):
        return torch.tensor(values, device=device)

    def after(collective, target, *args, **kwargs):
        collective(target, *args, group=group, **kwargs)
        return [each.tolist() for each in target] if isinstance(target, list) else target.tolist()

    total, whole = [size, 2 * size], tensor([1.0, 2.0, *[9.0] * (2 * size - 2)])
    assert after(dist.all_reduce, tensor()) == total
    assert after(dist.all_reduce, tensor(), dist.ReduceOp.PRODUCT) == [1, 2**size]
    assert after(dist.all_reduce, tensor(), dist.ReduceOp.MAX) == row
    assert after(dist.all_reduce, tensor(), dist.ReduceOp.AVG) == row
    assert after(dist.reduce, tensor(), group_dst=0) == total
    assert after(dist.reduce, tensor(), group_dst=1) == row
    assert after(dist.broadcast, tensor(), group_src=1) == row
    assert after(dist.all_gather, list(whole.clone().chunk(size)), tensor()) == [row] * size
    assert after(dist.all_gather_into_tensor, whole.clone(), tensor()) == row * size
    assert after(dist.reduce_scatter_tensor, tensor([0.0, 0.0]), whole) == total
    assert after(dist.scatter, tensor([0.0, 0.0]), list(whole.chunk(size)), group_src=0) == row
    assert after(dist.all_to_all_single, whole.clone(), whole) == row * size

    objects = [None] * size
    dist.all_gather_object(objects, {"a": 1}, group)
    assert objects == [{"a": 1}] * size
    dist.gather_object("b", objects, 0, group)
    dist.broadcast_object_list(objects, 0, group)
    assert objects == ["b"] * size
    dist.barrier(group)

    with pytest.raises(NotImplementedError, match="cannot know the objects"):
        dist.broadcast_object_list([None], group_src=1, group=group)
    for message in dist.send, dist.recv:
        with pytest.raises(NotImplementedError, match="as those of a pipeline"):
            message(tensor(), dist.get_global_rank(group, 1), group)


@warm()
def test_every_peer_holds_what_this_rank_holds(tmp_path):
    start_plan(tmp_path, ranks=12)
    dist.init_process_group("hccl")
    mesh = init_device_mesh("npu", (3, 4))
    for group in dist.group.WORLD, mesh.get_group(0), mesh.get_group(1):
        check_collectives(group, "npu")
    on_host = dist.new_group([0, 5, 7], backend="gloo")
    check_collectives(on_host, "cpu")
    dist.monitored_barrier(on_host)
    assert dist.new_group([1, 2]) == dist.GroupMember.NON_GROUP_MEMBER


@warm()
def test_an_object_that_is_too_large_for_real_memory_is_gathered(tmp_path):
    start_plan(tmp_path, ranks=2)
    dist.init_process_group("hccl")
    predictions, everywhere, at_the_root = b"x" * (17 << 20), [None] * 2, [None] * 2
    dist.all_gather_object(everywhere, predictions)
    dist.gather_object(predictions, at_the_root)
    assert everywhere == at_the_root == [predictions] * 2


@isolated(HCCL_BUFFSIZE="50")
def test_each_communicator_takes_its_buffers_from_its_first_use(tmp_path):
    conclude = start_plan(tmp_path, ranks=8)
    dist.init_process_group("hccl")
    options = dist.group.WORLD._get_backend(torch.device("npu")).Options()
    options.hccl_config = {"hccl_buffer_size": 7}
    tuned = dist.new_group([0, 1], pg_options=options)
    dist.new_group([0, 2])  # never used

    shard, whole = torch.empty(MIB, device="npu"), torch.empty(8 * MIB, device="npu")
    free = torch.npu.mem_get_info()[0]
    dist.all_gather_into_tensor(whole, shard)
    dist.all_reduce(shard, group=tuned)
    assert free - torch.npu.mem_get_info()[0] == 2 * 57 * MIB
    dist.destroy_process_group(tuned)
    assert free - torch.npu.mem_get_info()[0] == 2 * 50 * MIB

    plan = conclude()
    assert plan.parts["hccl"] == 2 * 57 * MIB
    assert plan.parts["communication"] // MIB == 36
    assert plan.whole_run.collective_bytes == {"all_gather": 32 * MIB, "all_reduce": 4 * MIB}
    assert plan.margin_bytes == 3072 * MIB


@isolated()
def test_the_chips_limits_hold_and_another_rank_is_refused(tmp_path):
    start_plan(tmp_path, ranks=2)
    with pytest.raises(NotImplementedError, match="asks to be rank 1 of 2"):
        dist.init_process_group("hccl", rank=1, world_size=2)
    dist.init_process_group("hccl")
    with pytest.raises(RuntimeError, match="not contiguous"):
        dist.all_reduce(torch.empty(4096, 4096, device="npu").t())


@pytest.mark.slow
def test_ranks_that_the_script_starts_are_real_and_may_differ(tmp_path):
    planned = command("plan", "--", "python", JOBS / "pipeline.py", folder=tmp_path)
    plan = planned.report.plan
    assert (planned.status, planned.report.processes, plan.device) == (0, 2, 1), planned.output
    assert plan.parts["parameters"] // MIB == 2048
    assert plan.parts["hccl"] == 40 * MIB
    assert plan.steps[-1].collective_bytes == {"recv": 64 * MIB, "send": 64 * MIB}


@isolated()
def test_a_communicator_gets_nothing_of_the_cache(tmp_path):
    conclude = start_plan(tmp_path, ranks=2, memory=2000 * MIB)
    dist.init_process_group("hccl")
    torch.empty(1500 * MIB, dtype=torch.uint8, device="npu")
    dist.barrier()
    plan = conclude()
    assert (plan.verdict, plan.shortage.asked_bytes) == ("does not fit", 0)
