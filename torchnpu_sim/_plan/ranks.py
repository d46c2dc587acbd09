"""Lets one process stand for all ranks. See Note [Mirrored ranks] in csrc/hccl/mirror.h."""

import ctypes
import dataclasses
import functools
import inspect
import os
import pickle
import signal
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

import torch.distributed as dist

from .request import Request

_CARDS_OF_A_HOST = 8
_PR_SET_PDEATHSIG = 1


def variables_of_rank_zero(request: Request, local_ranks: int = _CARDS_OF_A_HOST) -> dict[str, str]:
    """What torchrun gives the first of `request.ranks`. Nothing listens at the address."""
    assert request.ranks is not None
    local_ranks = min(local_ranks, request.ranks)
    return {
        **request.variables(),
        **dict.fromkeys(["RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK"], "0"),
        **dict.fromkeys(["WORLD_SIZE", "ROLE_WORLD_SIZE"], str(request.ranks)),
        "LOCAL_WORLD_SIZE": str(local_ranks),
        "GROUP_WORLD_SIZE": str(-(-request.ranks // local_ranks)),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "29500",
        "TORCHNPU_SIM_DEVICES": os.environ.get("TORCHNPU_SIM_DEVICES") or str(min(local_ranks, 16)),
    }


def join_deepspeed_launch(request: Request) -> Request:
    """DeepSpeed's launcher starts every rank. The first stands for all, and the others end here."""
    if not {"CROSS_RANK", "RANK", "WORLD_SIZE"} <= os.environ.keys():
        return request
    if os.environ["RANK"] != "0":
        os._exit(0)
    request = dataclasses.replace(request, ranks=request.ranks or int(os.environ["WORLD_SIZE"]))
    os.environ.update(variables_of_rank_zero(request))
    return request


def launch_rank_zero(launch_agent: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(launch_agent)
    def launch(config: Any, entrypoint: Any, args: list[Any], **unused: Any) -> dict[int, Any]:
        request = Request.from_environment()
        ranks = request.ranks or config.nproc_per_node * config.max_nodes
        local_ranks = config.nproc_per_node if request.ranks is None else _CARDS_OF_A_HOST
        variables = variables_of_rank_zero(dataclasses.replace(request, ranks=ranks), local_ranks)
        variables |= {"TORCHELASTIC_RUN_ID": config.run_id or "none"}
        variables |= {"TORCHELASTIC_RESTART_COUNT": "0", "TORCHELASTIC_MAX_RESTARTS": "0"}
        if not isinstance(entrypoint, str):
            raise NotImplementedError(
                "torchnpu-sim plan cannot follow torchrun's --run-path, or an elastic launch of a "
                "function. Give torchrun the script itself."
            )
        prctl = ctypes.CDLL(None).prctl
        status = subprocess.call(
            [entrypoint, *(str(each).replace("${local_rank}", "0") for each in args)],
            env=os.environ | variables,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
        if status != 0:
            raise SystemExit(status if status > 0 else 128 - status)
        return {0: None}

    return launch


def meet_nobody(rendezvous: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(rendezvous)
    def meet(
        url: str, rank: int = -1, world_size: int = -1, **options: Any
    ) -> Iterator[tuple[dist.Store, int, int]]:
        ranks = Request.from_environment().ranks
        rank = int(os.environ.get("RANK", 0)) if rank == -1 else rank
        if rank != 0 or world_size not in (-1, ranks):
            raise NotImplementedError(
                f"torchnpu-sim plan lets rank 0 stand for {ranks} ranks, but this process asks to "
                f"be rank {rank} of {world_size if world_size != -1 else ranks}. If the script "
                "starts its own ranks, plan it without --ranks."
            )
        assert ranks is not None
        yield dist.HashStore(), 0, ranks

    return meet


def refuse_objects_of_others(collective: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(collective)

    @functools.wraps(collective)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        group = given.get("group")
        if dist.get_rank(group) >= 0:
            source = given.get("group_src")
            if (given.get("src") or 0) != 0 if source is None else source != dist.get_rank(group):
                raise NotImplementedError(
                    "torchnpu-sim plan lets rank 0 stand for all ranks, so it cannot know the "
                    f"objects that {collective.__name__} would bring from another."
                )
        return collective(*args, **kwargs)

    return checked


def repeat_large_objects(gather: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(gather)

    @functools.wraps(gather)
    def gather_or_repeat(*args: Any, **kwargs: Any) -> None:
        try:
            gather(*args, **kwargs)
        except pickle.UnpicklingError:  # the bytes were hollow, or else this is raised again
            given = signature.bind(*args, **kwargs).arguments
            objects = given.get("object_list") or given["object_gather_list"]
            data = pickle.dumps(given["obj"])
            objects[:] = [pickle.loads(data) for _ in objects]

    return gather_or_repeat


def accept_any_shards(validate: Callable[..., Any]) -> Callable[..., list[str]]:
    return lambda *args, **kwargs: []
