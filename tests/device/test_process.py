"""Import, fork and exit."""

import multiprocessing
import os

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from support import isolated, run_python


def test_import_starts_nothing_and_exit_is_clean():
    result = run_python(
        code="""
        import os, sys, threading, torch
        assert not hasattr(torch, "npu")
        threads, modules = os.listdir("/proc/self/task"), set(sys.modules)
        import torchnpu_sim
        assert os.listdir("/proc/self/task") == threads
        assert not {"torch._dynamo", "sympy", "yaml", "torch_npu"} & (set(sys.modules) - modules)
        torch.nn.Linear(2, 2)(torch.ones(2)).sum().backward()
        assert not torch.npu.is_initialized()

        kept = [torch.ones(3, device="npu"), torch.ones(3).pin_memory(), torch.npu.Event()]
        kept[2].record()
        running = threading.Event()

        def work():
            while True:
                (kept[0] + 1).sum().item()
                running.set()

        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        running.wait()
        """
    )
    assert (result.returncode, result.stderr) == (0, "")


def use_the_device(inherited):
    del inherited[0]  # freeing is allowed
    for use in (lambda: torch.ones(1, device="npu"), lambda: inherited[0] + 1, inherited[0].cpu):
        with pytest.raises(RuntimeError, match="'spawn' start method"):
            use()
    torch.manual_seed(1)


def run_forked(function, *args):
    child = multiprocessing.get_context("fork").Process(target=function, args=args)
    child.start()
    child.join(60)
    return child.exitcode


@isolated()
def test_a_child_may_use_the_device_only_if_the_parent_has_not():
    assert run_forked(lambda: os._exit(torch.full((), 7, device="npu").item())) == 7
    assert run_forked(use_the_device, [torch.ones(1).npu(), torch.ones(1).npu()]) == 0


@isolated()
def test_data_loader_workers_with_pinned_memory():
    total = torch.zeros((), device="npu")
    data = TensorDataset(torch.arange(20.0))
    loader = DataLoader(data, 4, num_workers=2, pin_memory=True, multiprocessing_context="fork")
    for (batch,) in loader:
        assert batch.is_pinned()
        total += batch.npu(non_blocking=True).sum()
    assert total.item() == 190
