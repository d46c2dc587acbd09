"""The methods of torch.nn that torch_npu replaces, and its deterministic mode."""

import pytest
import torch
from torch import nn

from support import found, isolated, run_isolated
from support.launcher import CLEAN
from torchnpu_sim import use_chip


@isolated(**CLEAN)
def test_module_npu_diverges_for_anything_but_an_index():
    layer = nn.Linear(1, 1)
    assert layer.npu().npu(1).weight.device.index == 1
    assert layer.to("npu:0").weight.device.index == 0
    assert found("divergence") == []
    for device in ("npu:1", torch.device("npu:0")):
        assert layer.npu(device).weight.device == torch.device(device)
    assert found("divergence") == [("Module.npu", 2)]


@isolated(**CLEAN)
def test_a_modules_memory_format_reaches_only_weights_of_rank_four():
    for layer, device in ((nn.Conv3d(2, 2, 2), ["npu"]), (nn.Conv3d(2, 2, 2).npu(), [])):
        weight = layer.to(*device, memory_format=torch.channels_last_3d).weight
        assert weight.is_npu
        assert weight.is_contiguous()
    assert not nn.Conv3d(2, 2, 2).to(memory_format=torch.channels_last_3d).weight.is_contiguous()
    with pytest.raises(RuntimeError, match="TORCHNPU_SIM_CHIP=ideal"):
        nn.Conv2d(2, 2, 2).to("npu", memory_format=torch.channels_last)


@use_chip("ideal")
def test_the_ideal_chip_formats_weights_of_rank_five():
    layer = nn.Conv3d(2, 2, 2).to("npu", memory_format=torch.channels_last_3d)
    assert layer.weight.is_contiguous(memory_format=torch.channels_last_3d)


def check_filling(by_default):
    def filled():
        made = torch.empty(2, dtype=torch.int32, device="npu")
        grown = torch.ones(1, dtype=torch.int32, device="npu").resize_(2)
        return [tensor.tolist()[1] == 2**31 - 1 for tensor in (made, grown)]

    torch.use_deterministic_algorithms(True)
    assert filled() == [by_default] * 2
    assert torch.empty(2, device="cpu").isnan().all()
    for choice in (True, False):
        torch.utils.deterministic.fill_uninitialized_memory = choice
        assert torch.utils.deterministic.fill_uninitialized_memory == choice
        assert filled() == [choice] * 2


@pytest.mark.parametrize(("chip", "by_default"), [("Ascend910B2", False), ("ideal", True)])
def test_deterministic_mode_fills_new_memory_on_a_chip_only_when_asked(chip, by_default):
    # The sanitizer gives unfilled memory a known value.
    environment = {"TORCHNPU_SIM_CHIP": chip, "TORCHNPU_SIM_SANITIZE": "1"}
    run_isolated(check_filling, by_default, env=environment)
