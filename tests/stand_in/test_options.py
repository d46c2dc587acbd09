"""The options of torch.npu."""

import pytest
import torch

from support import found, isolated, run_isolated
from support.launcher import CLEAN, stand_in


@isolated(**CLEAN)
def test_options_are_stored():
    npu, get_option = torch.npu, stand_in()._C._npu_getOption
    assert (npu.matmul.allow_hf32, npu.conv.allow_hf32) == (False, True)
    npu.matmul.allow_hf32, npu.conv.allow_hf32 = True, False
    assert (npu.matmul.allow_hf32, npu.conv.allow_hf32) == (True, False)
    assert (get_option("ALLOW_INTERNAL_FORMAT"), get_option("NO_SUCH")) == (b"", None)
    npu.config.allow_internal_format = True
    assert get_option("ALLOW_INTERNAL_FORMAT") == b"enable"
    assert not hasattr(npu.config, "allow_internal_format")

    with pytest.raises(TypeError, match="dict"):
        npu.set_option("jitCompile")
    with pytest.raises(ValueError, match="ACL_AICORE_NUM"):
        npu.set_option({"ALLOW_CONV_HF32": "enable", "ACL_AICORE_NUM": 33})
    assert not npu.conv.allow_hf32
    npu.set_option({"ALLOW_CONV_HF32": "enable", "ACL_AICORE_NUM": 32, "jitCompile": "enable"})
    assert npu.conv.allow_hf32
    assert not npu.is_jit_compile_false()
    assert found("divergence") == []


def switch_compatible_impl(at_first):
    assert torch.npu.are_compatible_impl_enabled() == at_first
    torch.npu.use_compatible_impl(not at_first)
    assert torch.npu.are_compatible_impl_enabled() != at_first
    torch.npu.set_option({"TORCH_NPU_USE_COMPATIBLE_IMPL": int(at_first)})
    assert torch.npu.are_compatible_impl_enabled() == at_first
    assert not torch.npu.is_initialized()


@pytest.mark.parametrize("value", ["0", "1"])
def test_the_compatible_implementation_starts_from_its_variable(value):
    run_isolated(switch_compatible_impl, value == "1", env={"TORCH_NPU_USE_COMPATIBLE_IMPL": value})


def set_rejected_options(expected):
    for _ in range(2):
        torch.npu.set_option({"NO_SUCH": "1", "ALLOW_CONV_HF32": "disable"})
        torch.npu.matmul.allow_hf32 = 1
    assert (torch.npu.matmul.allow_hf32, torch.npu.conv.allow_hf32) == (True, False)
    assert torch.npu.is_initialized() == bool(expected)
    assert sorted(found("divergence")) == expected


def test_what_torch_npu_rejects_works_and_warns_once():
    expected = [("torch.npu.matmul.allow_hf32", 2), ("torch.npu.set_option", 2)]
    output = run_isolated(set_rejected_options, expected, env=CLEAN)
    assert output.count("no option 'NO_SUCH'") == output.count("takes only a bool") == 1
    assert run_isolated(set_rejected_options, [], env={"TORCHNPU_SIM_CHIP": "ideal"}) == ""


def turn_jit_on(is_possible):
    torch.npu.set_compile_mode(jit_compile=True)
    torch.npu.set_option({"jitCompile": "enable"})
    assert not torch.npu.is_initialized()
    assert torch.npu.is_jit_compile_false() != is_possible


@pytest.mark.parametrize(("chip", "is_possible"), [("Ascend910B2", True), ("Ascend950", False)])
def test_jit_compilation_stays_off_where_the_chip_lacks_it(chip, is_possible):
    output = run_isolated(turn_jit_on, is_possible, env={"TORCHNPU_SIM_CHIP": chip})
    assert output.count("stays off") == (not is_possible)
