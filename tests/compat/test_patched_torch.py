"""Libraries such as vllm-ascend point torch's names at their twins in `torch.npu`."""

import torch

from support import isolated

RENAMED = {
    "current_device_index": "current_device",
    "current_device_idx": "current_device",
    "device_index": "device",
    "get_memory_info": "mem_get_info",
    "set_device_index": "set_device",
    "set_device_idx": "set_device",
}


def point_torch_at_npu():
    for module in (torch.accelerator, torch.accelerator.memory, torch.amp):
        for name in [name for name in vars(module) if not name.startswith("_")]:
            twins = torch.npu.amp if module is torch.amp else torch.npu
            if RENAMED.get(name, name) in twins.__all__:
                setattr(module, name, getattr(twins, RENAMED.get(name, name)))
    torch.Event, torch.Stream = torch.npu.Event, torch.npu.Stream
    torch.autocast, torch.GradScaler = torch.npu.amp.autocast, torch.npu.amp.GradScaler


@isolated()
def test_devices_and_memory():
    point_torch_at_npu()
    accelerator = torch.accelerator
    assert accelerator.empty_cache is torch.npu.empty_cache
    assert (accelerator.is_available(), accelerator.device_count()) == (True, 2)
    accelerator.set_device_index(1)
    with accelerator.device_index(0):
        assert accelerator.current_device_index() == 0
    x = torch.ones(1 << 20, device="npu")
    accelerator.synchronize()
    assert x.device.index == accelerator.current_device_index() == 1
    free, total = accelerator.get_memory_info()
    assert total - free == accelerator.memory_reserved() >= accelerator.memory_allocated() > 0
    del x
    accelerator.empty_cache()
    accelerator.reset_peak_memory_stats()
    accelerator.reset_accumulated_memory_stats()
    assert accelerator.max_memory_reserved() == accelerator.max_memory_allocated() == 0
    assert accelerator.memory_stats()["allocation.all.allocated"] == 0


@isolated()
def test_streams_and_events():
    point_torch_at_npu()
    stream, start, end = torch.Stream(), torch.Event(True), torch.Event(enable_timing=True)
    assert isinstance(start, torch.Event)
    assert not isinstance(stream, torch.Event)
    start.record()
    with torch.npu.stream(stream):
        assert torch.accelerator.current_stream() == stream
        end.record()
    assert torch.accelerator.current_stream() == torch.npu.default_stream()
    torch.accelerator.set_stream(stream)
    assert torch.npu.current_stream() == stream
    end.synchronize()
    assert start.elapsed_time(end) >= 0
    external = torch.npu.ExternalEvent()
    external.record()
    external.wait()


@isolated()
def test_mixed_precision():
    point_torch_at_npu()

    class Double(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(cast_inputs=torch.float32)
        def forward(ctx, x):
            return 2 * x

        @staticmethod
        @torch.amp.custom_bwd
        def backward(ctx, grad):
            return 2 * grad

    weight = torch.ones(1, 1, device="npu", requires_grad=True)
    optimizer, scaler = torch.optim.SGD([weight], lr=0.125), torch.amp.GradScaler(4.0)
    with torch.amp.autocast():
        square = weight @ weight
        loss = Double.apply(square)
    assert (square.dtype, loss.dtype) == (torch.float16, torch.float32)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert weight.item() == 0.5
