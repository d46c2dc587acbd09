"""Runs test files on the simulator, each in a fork of a process that has imported torch."""

import contextlib
import functools
import importlib
import multiprocessing
import multiprocessing.connection
import os
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from .outcomes import Outcome
from .recording import read_journal, record

CHIP = "Ascend910B2"

_STAND_IN = Path(__file__).parents[2] / "torchnpu_sim" / "_site"
_SETTINGS = ("TORCHNPU_SIM_", "TORCH_NPU_", "PYTORCH_NPU_", "ASCEND_")
_ENVIRONMENT = {
    "TORCHNPU_SIM_CHIP": CHIP,
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "MASTER_ADDR": "127.0.0.1",
}


def load_simulator() -> None:
    """Imports what every test needs, with default settings. The devices start in each fork."""
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]
    path = os.pathsep.join(filter(None, [str(_STAND_IN), os.environ.get("PYTHONPATH")]))
    os.environ.update(_ENVIRONMENT, PYTHONPATH=path)
    sys.path.insert(0, str(_STAND_IN))
    for module in ("torch_npu.testing.testcase", "hypothesis"):
        importlib.import_module(module)


def run_files(
    files: Iterable[Path], jobs: int, seconds: float, not_run: Collection[str]
) -> Iterator[list[Outcome]]:
    """The outcomes of each file, as it ends. Call `load_simulator` first."""
    waiting = list(files)
    with_ranks = {file for file in waiting if b"MASTER_PORT" in file.read_bytes()}
    running: list[_Job] = []
    try:
        while waiting or running:
            for file in list(waiting):
                # Their ports are fixed, and the ranks of two files would join one group.
                collides = file in with_ranks and any(job.file in with_ranks for job in running)
                if len(running) < jobs and not collides:
                    waiting.remove(file)
                    running.append(_Job(file, seconds, not_run))
            patience = min(job.deadline for job in running) - time.monotonic()
            multiprocessing.connection.wait([job.sentinel for job in running], min(patience, 1))
            for job in [job for job in running if job.is_over()]:
                running.remove(job)
                yield job.finish()
    finally:
        for job in running:
            job.finish()


def _make_children_linger() -> None:
    """Some tests fetch tensors from ranks that have returned. A real rank is slow to exit."""
    process: Any = multiprocessing.process.BaseProcess
    start = process.start

    def start_to_linger(self: Any) -> None:
        if self._target is not None:
            self._target = functools.partial(_run_and_linger, self._target)
        start(self)

    process.start = start_to_linger


def _run_and_linger(target: Callable[..., object], /, *args: object, **kwargs: object) -> None:
    target(*args, **kwargs)
    time.sleep(2)


class _Job:
    """One file's process. It works in a scratch folder, and leads a process group."""

    def __init__(self, file: Path, seconds: float, not_run: Collection[str]) -> None:
        self.file = file
        self._not_run = not_run
        self._seconds = seconds
        self._scratch = tempfile.TemporaryDirectory(prefix="upstream-")
        self._journal = Path(self._scratch.name) / ".journal"
        self._process = multiprocessing.get_context("fork").Process(target=self._run)
        self._process.start()
        self.sentinel = self._process.sentinel
        self.deadline = time.monotonic() + seconds

    def _run(self) -> None:
        os.setpgid(0, 0)
        os.chdir(self._scratch.name)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        sys.dont_write_bytecode = True
        multiprocessing.set_start_method(None, force=True)
        _make_children_linger()
        for module in ("random", "numpy.random"):  # most tests draw their inputs unseeded
            importlib.import_module(module).seed(0)
        importlib.import_module("torch").manual_seed(0)
        record(self.file, self._journal, self._not_run)

    def is_over(self) -> bool:
        return not self._process.is_alive() or time.monotonic() >= self.deadline

    def finish(self) -> list[Outcome]:
        """Ends the process and any that it started."""
        ending = self._ending()
        assert self._process.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()  # it may not have made its group yet
        self._process.join()
        with self._scratch:
            return read_journal(self.file, self._journal, ending)

    def _ending(self) -> str:
        status = self._process.exitcode
        if status is None:
            return f"the file took more than {self._seconds:g} seconds"
        if status < 0:
            return f"the process died: {signal.strsignal(-status)}"
        return f"the process ended with status {status} before the test did"
