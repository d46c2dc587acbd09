"""Choosing the chip within a process."""

import os
import threading
import warnings
from unittest import mock

import pytest
import torch

import torchnpu_sim
from support import isolated, run_python
from support.launcher import CLEAN
from torchnpu_sim import use_chip
from torchnpu_sim._journal import Collector

MIB = 1 << 20


def chip():
    return torch.npu.get_device_name(), torch.npu.mem_get_info()[1]


def allocate(mebibytes):
    return torch.empty(mebibytes * MIB - 512, dtype=torch.uint8, device="npu")


def test_the_rules_and_properties_switch_and_return_with_live_tensors():
    x, before = torch.ones(4, device="npu"), chip()
    with use_chip("Ascend310P3"):
        assert chip() == ("Ascend310P3", 21_525 * MIB)
        assert not torch.npu.is_bf16_supported()
        with pytest.raises(RuntimeError, match="bfloat16 is not supported on Ascend310P3"):
            x.bfloat16()
        with pytest.raises(KeyError), use_chip("ideal"):
            raise KeyError(x.double().dtype)
        assert chip()[0] == "Ascend310P3"
        made_within = x + 1
    assert chip() == before
    assert (x.bfloat16() + made_within).tolist() == [3] * 4


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize("options", ["", "expandable_segments:True"])
@isolated(**CLEAN)
def test_the_capacity_switches_and_each_has_its_peaks(started, options):
    os.environ["PYTORCH_NPU_ALLOC_CONF"] = options
    collector = Collector()
    if started:
        allocate(200)  # stays in the cache
    with use_chip("Ascend910B4", memory="64MiB"):
        assert torch.npu.is_initialized() == started
        kept = allocate(40)
        with pytest.raises(torch.OutOfMemoryError, match=r"64\.00 MiB total"):
            allocate(40)
    assert allocate(400).numel() > kept.numel()
    report = torchnpu_sim.report()
    peaks = {p.chip: p.allocated_bytes // MIB for p in report.peak_memory if p.device == 0}
    assert peaks == {"Ascend910B2": 440, "Ascend910B4": 40}
    assert collector.finish() == report


@isolated(**CLEAN)
def test_a_new_capacity_is_refused_under_live_tensors():
    x, before = torch.ones(4, device="npu:1"), (chip(), dict(os.environ))
    with pytest.raises(RuntimeError, match="live tensors: 512 bytes are allocated on npu:1"):
        use_chip("Ascend910B4", memory=64 * MIB).__enter__()
    assert (chip(), dict(os.environ)) == before

    cycle = [x]
    cycle.append(cycle)
    del x, cycle
    with use_chip("Ascend910B4", memory=64 * MIB):
        assert chip() == ("Ascend910B4", 64 * MIB)


@isolated(**CLEAN)
def test_a_chip_is_refused_if_live_tensors_do_not_fit_it():
    _huge = allocate(30 << 10)
    with pytest.raises(RuntimeError, match="live tensors"):
        use_chip("Ascend310P3").__enter__()


@isolated(**CLEAN | {"TORCHNPU_SIM_MEMORY": "32MiB"})
def test_tensors_that_outlive_a_larger_capacity_fill_the_smaller():
    with use_chip("Ascend910B2", memory="1GiB"):
        large = allocate(100).fill_(7)
    assert torch.npu.mem_get_info() == (0, 32 * MIB)
    with pytest.raises(torch.OutOfMemoryError, match="0 bytes free"):
        allocate(1)
    with use_chip("Ascend910B4"):
        assert chip() == ("Ascend910B4", 32 * MIB)
    assert large[-1].item() == 7
    del large
    allocate(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Ascend9"], "name='Ascend9' is not valid: it accepts one of .*Ascend910B2"),
        ([None], "name='None'"),
        (["ideal", "lots"], "memory='lots' is not valid"),
        (["ideal", 0], "memory='0'"),
        (["ideal", 1 << 70], "up to 1TiB"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        use_chip(*arguments).__enter__()


def test_two_threads_cannot_choose_at_once():
    errors = []

    def choose():
        with pytest.raises(RuntimeError, match="another thread") as error, use_chip("Ascend910B4"):
            pass
        errors.append(error)

    with use_chip("ideal"):
        thread = threading.Thread(target=choose)
        thread.start()
        thread.join()
    assert len(errors) == 1


def test_children_get_the_chip():
    code = "import torch, torchnpu_sim; print(torch.npu.get_device_name())"
    with use_chip("Ascend310P3"):
        assert run_python(code=code).stdout == "Ascend310P3\n"


def test_a_compiled_function_follows_the_chip():
    @torch.compile(backend="eager")
    def scaled(x):
        return x * (2 if torch.npu.is_bf16_supported() else 3)

    x = torch.ones(1, device="npu")
    with use_chip("Ascend910B4"):
        assert scaled(x).item() == 2
    with use_chip("Ascend310P3"):
        assert scaled(x).item() == 3


@isolated(**CLEAN)
def test_a_late_change_of_a_variable_warns_once_and_never_raises():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        os.environ["TORCHNPU_SIM_CHIP"] = "Ascend910B4"
        torch.npu.init()
        os.environ["TORCHNPU_SIM_CHIP"] = "Ascend910B4"
        with use_chip("ideal"):
            os.environ["OTHER"] = "1"
        with mock.patch.dict(os.environ, clear=True):
            pass
        assert caught == []
        for name in "ideal", "Ascend310P3":
            os.environ["TORCHNPU_SIM_CHIP"] = name
        (warning,) = caught
        assert "TORCHNPU_SIM_CHIP was changed" in str(warning.message)
        assert (warning.filename, chip()[0]) == (__file__, "Ascend910B4")

        warnings.simplefilter("error")
        os.environ["TORCHNPU_SIM_MEMORY"] = "1GiB"
