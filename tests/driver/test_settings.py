import os

import pytest
import torch

from support import isolated


@isolated()
def test_defaults():
    assert torch.npu.device_count() == torch.accelerator.device_count() == 2
    assert torch.npu.is_available()
    assert not torch.npu.is_initialized()
    properties = torch.npu.get_device_properties()
    assert torch.npu.is_initialized()
    assert (properties.name, torch.npu.get_soc_version()) == ("Ascend910B2", 221)
    assert round(properties.total_memory / 2**30, 2) == 60.96
    assert (properties.cube_core_num, properties.multi_processor_count) == (24, 48)
    assert properties.major is None


@isolated(TORCHNPU_SIM_DEVICES="16", TORCHNPU_SIM_CHIP="Ascend910B4")
def test_other_devices():
    assert torch.ones(2, device="npu:15").to("npu:7").device == torch.device("npu:7")
    assert torch.npu.get_device_name(15) == "Ascend910B4"
    assert torch.npu.mem_get_info(3)[1] == 29.5 * 2**30


@pytest.mark.parametrize(
    ("text", "size"), [("64MiB", 2**26), ("8GiB", 2**33), ("1.5 GiB", 3 * 2**29), ("4096", 4096)]
)
@isolated()
def test_memory_sizes(text, size):
    os.environ["TORCHNPU_SIM_MEMORY"] = text
    assert torch.npu.mem_get_info() == (size, size)


@isolated()
def test_a_bad_value_names_the_variable_and_what_it_accepts():
    for variable, accepted, values in [
        ("TORCHNPU_SIM_DEVICES", "1 to 16", ["0", "17", "two", "2x", "-1", "9" * 30]),
        ("TORCHNPU_SIM_CHIP", "Ascend910B2, .*ideal", ["Ascend910B", "ascend910b2"]),
        ("TORCHNPU_SIM_MEMORY", "such as 64MiB", ["0", "-1", "8GB", "nan", "1e30", "MiB"]),
        ("TORCHNPU_SIM_STRICT", "0 or 1", ["yes"]),
    ]:
        for value in values:
            os.environ[variable] = value
            for use in (torch.npu.is_available, lambda: torch.ones(1, device="npu")):
                with pytest.raises(ValueError, match=f"{variable}='{value}'.*{accepted}"):
                    use()
        os.environb[variable.encode()] = value.encode() + b"\xff"
        with pytest.raises(ValueError, match=variable):
            torch.npu.is_available()
        del os.environ[variable]
    assert torch.ones(1, device="npu").item() == 1


@isolated(TORCHNPU_SIM_DEVICES="4")
def test_visible_devices():
    counts = {"0,1,3": 3, "2": 1, "1,0": 0, "1,1": 0, "": 0, "0,x,2": 1, "0,2,9,3": 2, "1,2;3": 2}
    for text, count in counts.items():
        os.environ["ASCEND_RT_VISIBLE_DEVICES"] = text
        assert torch.npu.device_count() == count
    torch.npu.init()
    del os.environ["ASCEND_RT_VISIBLE_DEVICES"]
    assert torch.npu.device_count() == 2


@isolated(ASCEND_RT_VISIBLE_DEVICES="")
def test_no_visible_device():
    assert not torch.npu.is_available()
    with pytest.raises(RuntimeError, match="No npu device is visible"):
        torch.ones(1, device="npu")
    weight = torch.ones(1, requires_grad=True)
    weight.sum().backward()
    assert weight.grad == 1


def test_devices_that_do_not_exist():
    for use in (
        lambda: torch.ones(1, device="npu:2"),
        lambda: torch.ones(1).to("npu:100"),
        lambda: torch.npu.set_device(2),
        lambda: torch.npu.Stream(2),
        lambda: torch.Generator("npu:2"),
    ):
        with pytest.raises(RuntimeError, match="Invalid device npu:"):
            use()
    with pytest.raises(AssertionError, match="Invalid device id"):
        torch.npu.get_device_name(2)
    with pytest.raises(ValueError, match="Expected an npu device"):
        torch.npu.set_device("cpu")
    assert torch.npu.current_device() == 0


def test_capability_comes_only_from_the_environment(monkeypatch):
    with pytest.warns(UserWarning, match="no device capability"):
        assert torch.npu.get_device_capability() is None
    monkeypatch.setenv("TORCH_NPU_DEVICE_CAPABILITY", "8.0")
    assert torch.npu.get_device_capability() == (8, 0)
