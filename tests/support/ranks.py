"""Sets of ranks that run test functions. They meet in a file, and talk over loopback only."""

import atexit
import functools
import inspect
import os
import runpy
import tempfile
import traceback
from datetime import timedelta
from multiprocessing.connection import wait

import torch
import torch.distributed as dist

from support import _FORKS, TIMEOUT

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}
_load = functools.cache(runpy.run_path)


def join_group(backend="hccl", seconds=60, **kwargs):
    """Initialises the default group in a rank that was started with `join=False`."""
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    torch.npu.set_device(rank)
    dist.init_process_group(
        backend,
        store=dist.FileStore(os.environ["STORE"], size),
        rank=rank,
        world_size=size,
        timeout=timedelta(seconds=seconds),
        **kwargs,
    )


def _serve(connection, environment, join):
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(1)
    if join:
        join_group()
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    while True:
        file, name, kwargs = connection.recv()
        try:
            function = _load(file)[name]
            torch.manual_seed(0)
            getattr(function, "__wrapped__", function)(rank, size, **kwargs)
            connection.send(None)
        except BaseException:
            connection.send(f"rank {rank} of {size}:\n{traceback.format_exc()}")


class Ranks:
    def __init__(self, size, join=True, **env):
        self.folder = tempfile.TemporaryDirectory()
        self.processes, self.connections = [], []
        shared = {"WORLD_SIZE": str(size), "STORE": f"{self.folder.name}/store"}
        shared |= {"TORCHNPU_SIM_DEVICES": str(size), **LOOPBACK, **env}
        for rank in range(size):
            ours, theirs = _FORKS.Pipe()
            environment = {**os.environ, **shared, "RANK": str(rank)}
            process = _FORKS.Process(target=_serve, args=(theirs, environment, join), daemon=True)
            process.start()
            theirs.close()
            self.processes.append(process)
            self.connections.append(ours)

    def run(self, function, dying=(), **kwargs):
        """Calls `function(rank, size, **kwargs)` on each rank. Those in `dying` need not answer."""
        for connection in self.connections:
            connection.send((function.__code__.co_filename, function.__name__, kwargs))
        waiting = [c for rank, c in enumerate(self.connections) if rank not in dying]
        while waiting:
            answered = wait(waiting, TIMEOUT)
            assert answered, "the ranks hang"
            for connection in answered:
                waiting.remove(connection)
                failure = connection.recv()
                assert failure is None, failure

    def close(self):
        for process in self.processes:
            process.kill()
            process.join()
        self.folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


_shared = {}
atexit.register(lambda: [ranks.close() for ranks in _shared.values()])


def on_ranks(*sizes):
    """Runs `test(rank, size, ...)` on shared ranks: the default chip, with the sanitizer on."""

    def decorate(test):
        def wrapper(**kwargs):
            for size in sizes:
                ranks = _shared.pop(size, None) or Ranks(size, TORCHNPU_SIM_SANITIZE="1")
                try:
                    ranks.run(test, **kwargs)
                except BaseException:
                    ranks.close()  # they may be out of step now
                    raise
                _shared[size] = ranks

        functools.update_wrapper(wrapper, test)
        signature = inspect.signature(test)
        wrapper.__signature__ = signature.replace(parameters=[*signature.parameters.values()][2:])
        return wrapper

    return decorate
