"""`ProcessGroupHCCL.Options`, and the name of a group's communicator."""

from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

from support import isolated
from support.launcher import stand_in
from support.ranks import LOOPBACK, Ranks, join_group
from torchnpu_sim._hccl import ProcessGroupHCCL


def backend_of(group):
    return group._get_backend(torch.device("npu"))


def options_with(**config):
    options = ProcessGroupHCCL.Options()
    options.hccl_config = config
    return options


def use_options_and_names(rank, size):
    config = {"hccl_buffer_size": 200, "group_name": "tp", "hccl_job_id": 1 << 40, "other": -1}
    join_group(seconds=77, pg_options=options_with(**config))
    world = backend_of(dist.group.WORLD)
    assert world.options.hccl_config == config
    assert world.options._timeout == timedelta(seconds=77)

    reused = options_with(hccl_buffer_size=1)
    groups = [dist.new_group([0, 1], pg_options=options) for options in (reused, reused, None)]
    first, second, plain = map(backend_of, groups)
    assert first.options.hccl_config == {"hccl_buffer_size": 1}
    assert plain.options.hccl_config == {}
    assert plain.options.global_ranks_in_group == [0, 1]

    assert first.get_hccl_comm_name(rank, init_comm=False) == ""
    dist.all_reduce(torch.ones(1, device="npu"), group=groups[0])
    assert first.get_hccl_comm_name(rank, init_comm=False) == f"group_name_{groups[0].group_name}"
    names = [backend.get_hccl_comm_name(rank) for backend in (world, first, second, plain)]
    assert plain.get_hccl_comm_name(rank, init_comm=False) == names[-1]
    of_each_rank = [None] * size
    dist.all_gather_object(of_each_rank, names)
    assert of_each_rank == [names] * size
    assert len(set(names)) == 4
    with pytest.raises(RuntimeError, match="invalid rank -1"):
        world.get_hccl_comm_name(-1)


def test_groups_keep_their_options_and_the_ranks_agree_on_their_names():
    with Ranks(2, join=False) as ranks:
        ranks.run(use_options_and_names)


@isolated(**LOOPBACK)
def test_values_of_the_wrong_type_are_refused():
    with pytest.raises(TypeError):
        options_with(hccl_buffer_size=1.5)
    dist.init_process_group("hccl", store=dist.HashStore(), rank=0, world_size=1)
    for key, value in [("hccl_buffer_size", "200"), ("hccl_exec_timeout", -1), ("hccl_algo", 1)]:
        with pytest.raises(RuntimeError, match=f"{key}.* must be"):
            dist.new_group(pg_options=options_with(**{key: value}))


@isolated(**LOOPBACK)
def test_the_class_has_torch_npus_path_and_constructors():
    assert stand_in()._C._distributed_c10d is stand_in("_C._distributed_c10d")
    backend = stand_in("_C._distributed_c10d").ProcessGroupHCCL
    options, minute = backend.Options(), timedelta(minutes=1)
    assert backend(dist.HashStore(), 0, 1, options).options is options
    group = backend(dist.HashStore(), rank=0, size=1, timeout=minute)
    assert group.options._timeout == minute
    x = torch.ones(2, device="npu")
    group.allreduce([x]).wait()
    assert x.tolist() == [1, 1]
