"""Isolated tests that share their slow imports, as a plan's do: Meta kernels need torch._dynamo."""

import functools
import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from . import _FORKS, _run_in_child
from .launcher import stand_in

TRANSFORMERS = ("transformers.trainer", "transformers.models.llama.modeling_llama")


@functools.cache
def _parent():
    return ProcessPoolExecutor(1, mp_context=_FORKS)


def _import_and_fork(imports, *job):
    stand_in()
    for name in ("torch._dynamo", *imports):
        importlib.import_module(name)
    return _run_in_child(multiprocessing.get_context("fork"), *job)


def run_warm(function, *args, imports=(), env=None, **kwargs):
    """As `run_isolated`, with the stand-in and `imports` loaded."""
    where = (function.__code__.co_filename, function.__name__)
    return _parent().submit(_import_and_fork, imports, where, args, kwargs, env).result()


def warm(imports=(), **env):
    """Runs a test through `run_warm`."""

    def decorate(test):
        @functools.wraps(test)
        def wrapper(**kwargs):
            run_warm(test, imports=imports, env=env, **kwargs)

        return wrapper

    return decorate
