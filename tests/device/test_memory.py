import os
import pickle
import random
import re
import resource
import signal
import threading

import pytest
import torch
from torch.cuda import _memory_viz

from support import isolated, run_python

MiB = 1 << 20
GiB = 1 << 30


def nbytes(count, device="npu"):
    return torch.empty(count, dtype=torch.uint8, device=device)


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize()


def peak_resident_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


@isolated()
def test_worked_examples_of_the_real_allocator():
    for request, allocated, reserved in [
        (0, 0, 0),
        (480, 512, 2 * MiB),
        (512, 1024, 2 * MiB),
        (MiB - 32, MiB, 2 * MiB),
        (MiB, MiB + 512, 20 * MiB),
        (10 * MiB, 10 * MiB + 512, 12 * MiB),
        (19 * MiB, 20 * MiB, 20 * MiB),  # the rest is too small to split off
    ]:
        tensor = nbytes(request)
        assert (torch.npu.memory_allocated(), torch.npu.memory_reserved()) == (allocated, reserved)
        free, total = torch.npu.mem_get_info()
        assert total - free == reserved
        del tensor
        assert (torch.npu.memory_allocated(), torch.npu.memory_reserved()) == (0, reserved)
        torch.npu.empty_cache()
        assert torch.npu.memory_reserved() == 0
    assert torch.npu.max_memory_allocated() == torch.npu.max_memory_reserved() == 20 * MiB
    torch.npu.reset_peak_memory_stats()
    assert torch.npu.max_memory_allocated() == 0


@isolated(TORCHNPU_SIM_CHIP="Ascend950")
def test_the_950_does_not_pad():
    tensor = nbytes(512)
    assert torch.npu.memory_allocated() == tensor.nbytes


@isolated()
def test_statistics():
    assert torch.npu.memory_stats() == {}
    tensors = [nbytes(100), nbytes(3 * MiB), nbytes(100, "npu:1")]
    stats = torch.npu.memory_stats()
    assert len(stats) == 123
    assert stats["requested_bytes.all.current"] == tensors[0].nbytes + tensors[1].nbytes
    assert stats["allocation.small_pool.current"] == stats["segment.large_pool.current"] == 1
    assert stats["inactive_split_bytes.small_pool.current"] == 2 * MiB - 512
    assert stats["num_device_alloc"] == 2
    assert torch.npu.memory_allocated(1) == torch.accelerator.memory_allocated(1) == 512
    assert re.search(r"NPU reserved memory +22.00 MiB", torch.npu.memory_summary())
    torch.npu.reset_accumulated_memory_stats()
    assert torch.npu.memory_stats()["allocation.all.allocated"] == 0


@isolated()
def test_a_block_is_reused_only_on_its_stream():
    address = nbytes(1000).data_ptr()
    with torch.npu.stream(torch.npu.Stream()):
        assert nbytes(1000).data_ptr() != address
    assert nbytes(1000).data_ptr() == address
    assert torch.npu.memory_reserved() == 4 * MiB


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_running_out_releases_the_cache_then_raises_and_loses_nothing():
    kept = torch.arange(1000, device="npu")
    nbytes(40 * MiB)
    big = nbytes(50 * MiB)  # fits only without the cached 42 MiB
    assert torch.npu.memory_stats()["num_alloc_retries"] == 1
    with pytest.raises(torch.OutOfMemoryError) as error:
        nbytes(2 * MiB)
    assert str(error.value).startswith(
        "NPU out of memory. Tried to allocate 20.00 MiB (NPU 0; 64.00 MiB total capacity; "
        "50.01 MiB already allocated; 50.01 MiB current active; 10.00 MiB free; "
        "54.00 MiB reserved in total by PyTorch)"
    )
    with pytest.raises(torch.OutOfMemoryError, match="more than 1EB"):
        nbytes(2**62)
    assert torch.npu.memory_stats()["num_ooms"] == 2
    del big
    assert (kept + nbytes(2 * MiB).zero_()[0]).tolist() == list(range(1000))


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_memory_fraction():
    torch.npu.set_per_process_memory_fraction(0.25)
    with pytest.raises(torch.OutOfMemoryError, match=r"16\.00 MiB allowed"):
        nbytes(17 * MiB)
    assert nbytes(17 * MiB, "npu:1").numel() > 0
    with pytest.raises(ValueError, match="between 0 and 1"):
        torch.npu.set_per_process_memory_fraction(1.5)


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_the_host_is_never_asked_for_a_result_that_does_not_fit():
    column = torch.ones(30_000, 1, device="npu")
    out = torch.full((3,), 7.0, device="npu")
    before = peak_resident_bytes()
    for operator in (
        lambda: column + column.T,
        lambda: column @ column.T,
        lambda: column.repeat(1, 30_000),
        lambda: torch.zeros(GiB, device="npu"),
        lambda: torch.add(column, column.T, out=out),
        lambda: torch.repeat_interleave(torch.tensor([GiB], device="npu")),  # depends on the data
    ):
        with pytest.raises(torch.OutOfMemoryError):
            operator()
    assert peak_resident_bytes() - before < 200 * MiB
    assert out.tolist() == [7.0] * 3


@isolated(TORCHNPU_SIM_MEMORY="24MiB", TORCHNPU_SIM_CHIP="ideal")
def test_a_kernels_scratch_memory_is_not_the_devices():
    # The CPU unfolds this convolution into 98 MiB.
    image = torch.ones(1, 4, 256, 256, dtype=torch.float64, device="npu")
    weight = torch.ones(1, 4, 7, 7, dtype=torch.float64, device="npu")
    result = torch.nn.functional.conv2d(image, weight, padding=3)
    assert result[0, 0, 100, 100].item() == 4 * 49
    assert torch.npu.max_memory_allocated() < 3 * MiB


@isolated(TORCHNPU_SIM_SANITIZE="0")  # poison would touch it
def test_an_untouched_tensor_costs_no_host_memory():
    before = resident_bytes()
    huge = nbytes(50 * GiB)
    huge[-1] = 5
    assert huge[-1].item() == 5
    assert torch.npu.memory_allocated() >= 50 * GiB
    assert resident_bytes() - before < 64 * MiB


def test_the_host_cannot_read_a_device_address():
    result = run_python(
        code="""
        import ctypes, torch, torchnpu_sim
        tensor = torch.ones(4, device="npu")
        print("made", flush=True)
        ctypes.string_at(tensor.data_ptr(), 4)
        """
    )
    assert (result.stdout, result.returncode) == ("made\n", -signal.SIGSEGV)


@isolated()
def test_threads_leave_nothing_behind():
    torch.set_num_threads(1)
    wrong = []

    def work(seed, steps):
        rng = random.Random(seed)
        torch.npu.set_device(seed % 2)
        live = []
        for step in range(steps):
            size = rng.choice([1, 100, 5000, 300_000 if step % 64 == 0 else 7])
            if len(live) > 8 or (live and rng.random() < 0.4):
                tensor, value = live.pop(rng.randrange(len(live)))
                if (tensor + 1)[-1].item() != value + 1:
                    wrong.append((seed, step))
            else:
                live.append((torch.full((size,), float(step), device="npu"), step))

    def run(steps):
        threads = [threading.Thread(target=work, args=(seed, steps)) for seed in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return resident_bytes()

    warm = run(2_000)
    assert run(12_500) - warm < 32 * MiB
    assert not wrong
    for device in (0, 1):
        assert torch.npu.memory_stats(device)["allocation.all.allocated"] > 50_000
        assert torch.npu.memory_allocated(device) == 0


@isolated(PYTORCH_NPU_ALLOC_CONF="max_split_size_mb:32")
def test_an_oversize_block_is_not_split():
    nbytes(64 * MiB)
    small = nbytes(12 * MiB)
    assert torch.npu.memory_reserved() == 66 * MiB + small.nbytes + 2 * MiB
    assert torch.npu.memory_stats()["oversize_segments.current"] == 1


@isolated()
def test_snapshots_open_in_torchs_viewer(tmp_path):
    torch.npu.memory._record_memory_history(max_entries=100)
    kept = nbytes(3 * MiB)
    nbytes(100)
    torch.npu.memory._dump_snapshot(tmp_path / "snapshot.pickle")
    snapshot = pickle.loads((tmp_path / "snapshot.pickle").read_bytes())

    (block,) = (b for s in snapshot["segments"] for b in s["blocks"] if b["requested_size"])
    assert block["address"] == kept.data_ptr()
    assert block["frames"][0]["name"] == "nbytes"
    assert os.path.basename(block["frames"][0]["filename"]) == "test_memory.py"
    assert "segments: 2" in _memory_viz.segsum(snapshot)
    assert "del " in _memory_viz.trace(snapshot)
    assert "<html" in _memory_viz.trace_plot(snapshot)
    assert "<html" in _memory_viz.segment_plot(snapshot)


def free_after_use_on(side, size=1000):
    """Frees a tensor that `side` has read, and returns its address."""
    tensor = nbytes(size).zero_()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        tensor[:8].add_(1)
    tensor.record_stream(side)
    return tensor.data_ptr()


@pytest.mark.parametrize("sanitize", ["0", "1"])
@isolated()
def test_record_stream_holds_a_block_until_the_host_has_waited_for_the_stream(sanitize):
    os.environ["TORCHNPU_SIM_SANITIZE"] = sanitize
    side, main = torch.npu.Stream(), torch.npu.current_stream()
    scalar = torch.ones(1, device="npu")
    for wait in (
        side.synchronize,
        torch.npu.synchronize,
        lambda: side.record_event().query(),
        lambda: (main.wait_stream(side), scalar.item()),
    ):
        address = free_after_use_on(side)
        main.synchronize()  # says nothing of the other stream
        assert nbytes(1000).data_ptr() != address
        stats = torch.npu.memory_stats()
        assert stats["active_bytes.all.current"] - stats["allocated_bytes.all.current"] == 1536
        states = [block["state"] for s in torch.npu.memory_snapshot() for block in s["blocks"]]
        assert states.count("active_pending_free") == 1
        wait()
        assert nbytes(1000).data_ptr() == address


@isolated()
def test_a_block_waits_for_the_work_that_each_stream_has_at_the_free():
    idle, first, second = (torch.npu.Stream(device) for device in (0, 0, 1))
    tensor = nbytes(1000)
    address = tensor.data_ptr()
    for stream in (idle, first, second):
        tensor.record_stream(stream)
    for stream in (first, second):
        with torch.npu.stream(stream):
            torch.ones(1, device=stream.device)
    del tensor
    first.synchronize()
    assert nbytes(1000, "npu:0").data_ptr() != address
    event = second.record_event()
    with torch.npu.stream(second):
        torch.ones(1, device=second.device)
    event.synchronize()
    assert nbytes(1000, "npu:0").data_ptr() == address


@isolated(TORCHNPU_SIM_MEMORY="64MiB")
def test_held_blocks_never_make_the_device_run_out():
    side = torch.npu.Stream()
    for _ in range(5):
        free_after_use_on(side, 25 * MiB)
    assert torch.npu.memory_reserved() == 52 * MiB
    assert torch.ones(50 * MiB, dtype=torch.uint8, device="npu")[-1].item() == 1
    for _ in range(5000):
        free_after_use_on(side)
    assert torch.npu.memory_stats()["active.all.current"] == 4096 + 1
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == 0
