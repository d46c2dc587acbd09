import threading
import time

import pytest
import torch


def test_selecting_devices():
    with torch.npu.device(1):
        assert torch.ones(1, device="npu").device.index == torch.ones(1).npu().device.index == 1
        assert torch.accelerator.current_device_index() == 1
        seen = []
        thread = threading.Thread(target=lambda: seen.append(torch.npu.current_device()))
        thread.start()
        thread.join()
    assert (seen, torch.npu.current_device()) == ([0], 0)
    with torch.npu.device_of(torch.ones(1, device="npu:1")):
        assert torch.npu.current_device() == 1
    assert (torch.ones(1, device="npu:1") * 2).device.index == 1
    assert torch.accelerator.current_accelerator() == torch.device("npu")


@pytest.mark.parametrize("select", [torch.npu.stream, lambda stream: stream], ids=["npu", "with"])
def test_selecting_a_stream_selects_its_device_and_restores_both(select):
    stream = torch.npu.Stream(1)
    with select(stream):
        assert torch.npu.current_stream() == torch.accelerator.current_stream() == stream
        assert torch.npu.current_device() == 1
        assert torch.npu.current_stream(0) == torch.npu.default_stream(0)
    assert torch.npu.current_device() == 0
    assert torch.npu.current_stream(1) == torch.npu.default_stream(1)


def test_streams_come_from_round_robin_pools():
    streams = [torch.npu.Stream() for _ in range(33)]
    assert len(set(streams)) == 32
    assert streams[0] == streams[32]
    assert torch.npu.Stream(priority=-1) not in streams
    assert torch.Stream("npu") in streams


@pytest.mark.parametrize("make", [torch.npu.Event, lambda **kw: torch.Event("npu", **kw)])
def test_events_time_what_lies_between_them(make):
    start, end = make(enable_timing=True), make(enable_timing=True)
    assert start.query()
    before = time.perf_counter()
    start.record()
    time.sleep(0.01)
    end.record()
    outer = time.perf_counter() - before
    end.synchronize()
    assert 10 <= start.elapsed_time(end) <= outer * 1000


def test_misused_events():
    timed, plain = torch.npu.Event(enable_timing=True), torch.npu.current_stream().record_event()
    with pytest.raises((RuntimeError, ValueError), match="recorded"):
        timed.elapsed_time(timed)
    timed.record()
    with pytest.raises((RuntimeError, ValueError), match="enable_timing"):
        timed.elapsed_time(plain)
    with pytest.raises(RuntimeError, match="npu:1"):
        timed.record(torch.npu.Stream(1))
    with pytest.raises(NotImplementedError, match="between processes"):
        torch.npu.Event(interprocess=True)
