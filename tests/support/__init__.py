"""What tests of many subjects share."""

import functools
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import torch
from torch.utils._pytree import tree_leaves

import torchnpu_sim
from torchnpu_sim._rules import without_chip_rules  # noqa: F401

ROOT = Path(__file__).parents[2]
TIMEOUT = 300

# Settings are read when the devices start, so a child of a process that has only imported the
# package is as good as a new interpreter, and forty times cheaper.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["torch", "pytest", "torchnpu_sim"])


def _child(file, name, args, kwargs, environment, log):
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.environ.clear()
    os.environ.update(environment)
    function = runpy.run_path(file)[name]
    torch.manual_seed(0)
    getattr(function, "__wrapped__", function)(*args, **kwargs)


def _run_in_child(context, where, args, kwargs, env):
    with tempfile.NamedTemporaryFile("r") as log:
        environment = {**os.environ, **(env or {})}
        child = context.Process(target=_child, args=(*where, args, kwargs, environment, log.name))
        child.start()
        child.join(TIMEOUT)
        child.kill()
        output = log.read()
    assert child.exitcode == 0, f"exit code {child.exitcode}\n{output}"
    return output


def run_isolated(function, *args, env=None, **kwargs):
    """Calls a module-level function where the devices have not started; returns what it printed."""
    where = (function.__code__.co_filename, function.__name__)
    return _run_in_child(_FORKS, where, args, kwargs, env)


def isolated(**env):
    """Runs a test through `run_isolated`. It may also set variables before it uses a device."""

    def decorate(test):
        @functools.wraps(test)
        def wrapper(**kwargs):
            run_isolated(test, env=env, **kwargs)

        return wrapper

    return decorate


def run_python(*arguments, code=None, env=None, cwd=None):
    """Runs a new interpreter, for tests of start-up and exit."""
    command = [sys.executable, *map(str, arguments)]
    if code is not None:
        command += ["-c", textwrap.dedent(code)]
    package_parent = str(Path(torchnpu_sim.__file__).parent.parent)
    environment = {**os.environ, "PYTHONPATH": package_parent, **(env or {})}
    return subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT
    )


def found(kind):
    """The operator and the count of each finding of one kind in this process's report."""
    return [(each.op, each.count) for each in torchnpu_sim.report().findings if each.kind == kind]


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def bits(tensor):
    """A tensor's bytes on the CPU, to compare NaNs and signed zeros too."""
    flat = tensor.detach().cpu().reshape(-1)
    return flat.clone(memory_format=torch.contiguous_format).view(torch.uint8)


def assert_bit_equal(on_npu, on_cpu):
    assert on_npu.device.type == "npu"
    assert (on_npu.shape, on_npu.dtype) == (on_cpu.shape, on_cpu.dtype)
    assert torch.equal(bits(on_npu), bits(on_cpu)), f"{on_npu}\n!=\n{on_cpu}"
