import json

import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from support import isolated


@isolated()
def test_kernels_copies_memory_and_a_row_per_stream(tmp_path):
    side = torch.npu.Stream()
    activities = [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]
    with profile(activities=activities, profile_memory=True) as profiler:
        values = torch.ones(64, 64).npu()
        torch.npu.mstx.mark("halfway")
        with torch.npu.stream(side):
            product = values @ values
        torch.npu.current_stream().wait_stream(side)
        product.to("npu:1").relu().cpu()

    on_device = [e.name for e in profiler.events() if e.device_type == DeviceType.PrivateUse1]
    assert on_device == [
        "aten::copy_ (Memcpy HtoD)",
        "aten::mm",
        "aten::copy_ (Memcpy PtoP)",
        "aten::relu",
        "aten::copy_ (Memcpy DtoH)",
    ]
    (mm,) = (
        e for e in profiler.events() if (e.name, e.device_type) == ("aten::mm", DeviceType.CPU)
    )
    assert mm.cpu_children == []  # the CPU kernel behind it stays hidden
    assert mm.device_time_total > 0
    assert (mm.device_memory_usage, mm.cpu_memory_usage) == (64 * 64 * 4 + 512, 0)
    assert "halfway" in profiler.key_averages().table()

    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    rows = {(e["pid"], e["tid"]) for e in events if e.get("cat") in ("kernel", "gpu_memcpy")}
    assert rows == {(0, 0), (0, side.stream_id), (1, 0)}
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert names[0, side.stream_id] == f"stream {side.stream_id}"


@isolated()
def test_the_default_activities_include_the_device_each_time():
    values = torch.ones(3, device="npu")
    for _ in range(2):
        with profile() as profiler:
            values.neg()
        assert [e.name for e in profiler.events() if e.device_type != DeviceType.CPU] == [
            "aten::neg"
        ]
