"""What a plan does within each process of its command. At the end it leaves a record."""

import atexit
import bisect
import contextlib
import dataclasses
import itertools
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

import torch

from .. import _C
from .._report.plan import Guess, Line, Plan, Shortage, Work
from . import meta_kernels, patches, ranks, roles
from .memory import DeviceMemory  # an import at exit would make Python forget a Ctrl-C
from .request import Request
from .steps import Moment, Steps

_exit = os._exit


def start() -> "Process":
    request = ranks.join_deepspeed_launch(Request.from_environment())
    overheads = request.overheads
    _C.plan_memory(overheads.context << 20, overheads.hccl_buffer, overheads.hccl_peer_buffer)
    is_mirrored = request.ranks is not None
    patches.apply_on_import([*patches.ALWAYS, *(patches.FOR_THE_MIRROR if is_mirrored else ())])
    meta_kernels.register()
    roles.watch_modules()
    torch.serialization.set_crc32_options(False)  # of gigabytes that nobody will keep
    process = Process(request)
    atexit.register(process.at_exit)
    os._exit = process.exit_now  # how multiprocessing's forks end
    return process


class Process:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._steps = Steps(request.steps, self._flush_and_exit)

    def at_exit(self) -> None:
        if _C.started():
            _C.create_if_successful(os.fsencode(self.write_record()))
        roles.stop_watching_modules()

    def exit_now(self, status: int) -> NoReturn:
        try:
            if _C.started() and (success := self.write_record()) and status == 0:
                success.touch()
        finally:
            _exit(status)

    def _flush_and_exit(self) -> NoReturn:
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(OSError, ValueError, AttributeError):
                stream.flush()
        self.exit_now(0)

    def write_record(self) -> Path:
        """Returns the file that must be created if the process ends well."""
        if not self._steps.has_stopped:
            roles.mark_the_living()
        record = Path(self._request.folder, f"plan-{os.getpid()}-{os.urandom(4).hex()}.json")
        draft = record.with_suffix(".draft")
        draft.write_text(json.dumps(self._describe_fullest_device()))
        draft.rename(record)
        return record.with_suffix(".success")

    def _describe_fullest_device(self) -> dict[str, object] | None:
        steps, now = self._steps, Moment.now()
        memories = {
            device: DeviceMemory(
                device,
                [(start.time_of(device), end.time_of(device)) for start, end in steps.updates],
            )
            for device, time in enumerate(now.times)
            if time > 0
        }
        if not memories:
            return None
        device = max(memories, key=lambda n: (bool(memories[n].shortage), memories[n].needed_bytes))
        memory, settings = memories[device], _C.settings()
        ends = [end.time_of(device) for end in steps.ends]
        shortage = None
        if memory.shortage is not None:
            time, *sizes = memory.shortage
            shortage = Shortage(bisect.bisect_right(ends, time) + 1, *sizes)
        totals = [Work(), *(end.work for end in steps.ends)]
        context = self._request.overheads.context << 20
        plan = Plan(
            chip=settings.chip.name,
            device=device,
            ranks=self._request.ranks or 1,
            total_bytes=settings.memory_bytes,
            needed_bytes=memory.needed_bytes,
            parts=memory.parts() | {"context": context, "hccl": memory.outside_bytes - context},
            holders=memory.holders(),
            shortage=shortage,
            stopped=steps.has_stopped,
            steps=tuple(after - before for before, after in itertools.pairwise(totals)),
            whole_run=now.work,
            guesses=tuple(map(_guess, _C.guess_reads())),
            notes=tuple(
                f"An optimizer, {name}, had taken no step yet. If it will, give more --steps."
                for name in steps.idle_optimizers
            ),
        )
        return {"plan": dataclasses.asdict(plan), "curves": dataclasses.asdict(memory.curves(ends))}


def _guess(read: "_C.GuessRead") -> Guess:
    user = (read.user_file, read.user_line) if read.user_file else (None, None)
    return Guess(Line(read.file, read.line, *user), read.op, read.decides_shape, read.count)
