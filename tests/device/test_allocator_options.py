"""PYTORCH_NPU_ALLOC_CONF, and expandable segments above all."""

import os

import pytest
import torch
from torch.cuda import _memory_viz

from support import isolated

MiB = 1 << 20
GiB = 1 << 30
EXPANDABLE = "expandable_segments:True"


def nbytes(count):
    return torch.empty(count, dtype=torch.uint8, device="npu")


def block_of(size):
    """A tensor whose block has exactly this size, with the padding."""
    return nbytes(size - 32)


def configure(text):
    torch.npu.memory._set_allocator_settings(text)


def fragment():
    nbytes(60 * MiB)
    return nbytes(12 * MiB), nbytes(70 * MiB)


@isolated(TORCHNPU_SIM_MEMORY="100MiB")
def test_fixed_segments_fragment():
    with pytest.raises(torch.OutOfMemoryError, match="expandable_segments:True"):
        fragment()


@pytest.mark.parametrize("variable", ["PYTORCH_NPU_ALLOC_CONF", "PYTORCH_ALLOC_CONF"])
@isolated(TORCHNPU_SIM_MEMORY="100MiB")
def test_expandable_segments_do_not(variable):
    os.environ[variable] = EXPANDABLE
    first, second = fragment()
    assert second.data_ptr() == first.data_ptr() + 12 * MiB + 16384  # aligned
    assert torch.npu.memory_reserved() == 100 * MiB
    assert second.fill_(3)[:2].cpu().tolist() == [3, 3]
    with pytest.raises(torch.OutOfMemoryError, match=r"allocate 22\.00 MiB.*by PyTorch\)\.$"):
        nbytes(20 * MiB)


@isolated(PYTORCH_NPU_ALLOC_CONF=EXPANDABLE)
def test_pages_are_mapped_and_any_remainder_splits():
    for request, allocated, reserved in [
        (512, 1024, 2 * MiB),
        (MiB, MiB + 512, 20 * MiB),
        (19 * MiB, 19 * MiB + 512, 20 * MiB),
        (20 * MiB, 20 * MiB + 512, 40 * MiB),
    ]:
        tensor = nbytes(request)
        stats = torch.npu.memory_stats()
        assert (torch.npu.memory_allocated(), torch.npu.memory_reserved()) == (allocated, reserved)
        assert stats["segment.all.current"] == stats["inactive_split_bytes.all.current"] == 0
        del tensor
        torch.npu.empty_cache()
        assert torch.npu.memory_reserved() == 0
    assert torch.npu.memory_stats()["num_device_free"] == 4


@isolated(PYTORCH_NPU_ALLOC_CONF=EXPANDABLE, TORCHNPU_SIM_MEMORY="200MiB")
def test_free_pages_move_to_another_stream_before_the_allocator_gives_up():
    first, hole, last = block_of(30 * MiB), block_of(120 * MiB), block_of(30 * MiB)
    first[-1] = last[0] = 7
    del hole
    with torch.npu.stream(torch.npu.Stream()):
        moved = block_of(100 * MiB)  # the five whole pages of the hole
        assert torch.npu.memory_stats()["num_alloc_retries"] == 1
        with pytest.raises(torch.OutOfMemoryError):
            block_of(40 * MiB)
    assert torch.npu.memory_reserved() == 80 * MiB + moved.nbytes + 32
    assert first[-1].item() == last[0].item() == 7


@isolated(PYTORCH_NPU_ALLOC_CONF=EXPANDABLE)
def test_a_hole_is_filled_before_the_end_that_can_grow():
    hole, _kept = block_of(10 * MiB), block_of(6 * MiB)
    address = hole.data_ptr()
    del hole
    assert block_of(3 * MiB).data_ptr() == address  # though the last 4 MiB would fit better


@isolated(PYTORCH_NPU_ALLOC_CONF=EXPANDABLE)
def test_snapshots_show_mapped_stretches():
    torch.npu.memory._record_memory_history()
    tensors = [block_of(20 * MiB) for _ in range(3)]
    start = tensors[0].data_ptr()
    del tensors[1]
    torch.npu.empty_cache()
    snapshot = torch.npu.memory._snapshot()
    assert [
        (each["address"] - start, each["total_size"], each["is_expandable"])
        for each in snapshot["segments"]
    ] == [(0, 20 * MiB, True), (40 * MiB, 20 * MiB, True)]
    trace = snapshot["device_traces"][0]
    frees = ["free_requested", "free_completed", "segment_unmap"]
    assert [event["action"] for event in trace] == ["segment_map", "alloc"] * 3 + frees
    assert (trace[-1]["addr"], trace[-1]["size"]) == (start + 20 * MiB, 20 * MiB)
    assert "segments: 2" in _memory_viz.segsum(snapshot)
    assert "<html" in _memory_viz.trace_plot(snapshot)


@pytest.mark.parametrize(
    ("text", "request_size", "allocated", "reserved"),
    [
        (f"{EXPANDABLE},segment_size_mb:50", 2 * MiB, 2 * MiB, 50 * MiB),
        (f"{EXPANDABLE},segment_size_mb:50,large_segment_size_mb:30", 2 * MiB, 2 * MiB, 30 * MiB),
        (f"{EXPANDABLE},page_size:1g", 2 * MiB, 2 * MiB, GiB),
        ("page_size:1g", 512, 512, 2 * MiB),
        ("large_segment_size_mb:64", 2 * MiB, 2 * MiB, 64 * MiB),
        ("roundup_power2_divisions:4", 17 * MiB, 20 * MiB, 20 * MiB),
        ("roundup_power2_divisions:[8:2,16:8,>:1]", 5 * MiB, 6 * MiB, 20 * MiB),
        ("roundup_power2_divisions:[8:2,16:8,>:1]", 17 * MiB, 18 * MiB, 18 * MiB),
        ("roundup_power2_divisions:[8:2,16:8,>:4]", 33 * MiB, 40 * MiB, 40 * MiB),
    ],
)
@isolated()
def test_options_that_change_sizes(text, request_size, allocated, reserved):
    os.environ["PYTORCH_NPU_ALLOC_CONF"] = text
    _kept = block_of(request_size)
    assert (torch.npu.memory_allocated(), torch.npu.memory_reserved()) == (allocated, reserved)


@pytest.mark.parametrize(("kibibytes", "gap"), [(0, 512), (4, 4096), (16, 16384)])
@isolated()
def test_alignment_of_large_blocks(kibibytes, gap):
    os.environ["PYTORCH_NPU_ALLOC_CONF"] = f"{EXPANDABLE},base_addr_aligned_kb:{kibibytes}"
    first, second = nbytes(2 * MiB), nbytes(2 * MiB)
    assert second.data_ptr() - first.data_ptr() == 2 * MiB + gap
    assert second.data_ptr() % gap == 0


@isolated(PYTORCH_NPU_ALLOC_CONF="per_process_memory_fraction:0.25", TORCHNPU_SIM_MEMORY="64MiB")
def test_a_fraction_from_the_environment():
    block_of(16 * MiB)
    with pytest.raises(torch.OutOfMemoryError, match=r"16\.00 MiB allowed"):
        nbytes(16 * MiB)


REJECTED = [
    ("expandable_segment:True", ValueError, "Unrecognized key 'expandable_segment'"),
    ("backend:native", ValueError, "Unrecognized key 'backend'"),
    ("max_split_size_mb=128", ValueError, "Unrecognized key"),
    (f",{EXPANDABLE}", ValueError, "Unrecognized key ''"),
    (f"max_split_size_mb:64;{EXPANDABLE}", ValueError, "a comma"),
    ("expandable_segments:true", ValueError, "True or False"),
    ("expandable_segments", RuntimeError, "a value"),
    (f"{EXPANDABLE},max_split_size_mb:128", RuntimeError, "cannot be enabled with"),
    (f"garbage_collection_threshold:0.6,{EXPANDABLE}", RuntimeError, "cannot be enabled with"),
    ("max_split_size_mb:19", ValueError, "20 or more"),
    ("max_split_size_mb:" + "9" * 30, ValueError, "whole numbers"),
    ("max_split_size_mb:30,large_segment_size_mb:40", ValueError, "40 or more"),
    ("max_non_split_rounding_mb:19", ValueError, "20 or more"),
    ("large_segment_size_mb:10", ValueError, "11 or more"),
    ("garbage_collection_threshold:1", ValueError, "below 1"),
    ("roundup_power2_divisions:3", ValueError, "powers of 2"),
    ("roundup_power2_divisions:[63:8]", ValueError, "powers of 2"),
    ("roundup_power2_divisions:[", RuntimeError, "ends in"),
    ("pinned_max_cached_size_mb:x", ValueError, "whole numbers"),
    ("pinned_mem_register:1", RuntimeError, "True or False"),
    ("base_addr_aligned_kb:17", RuntimeError, "0 to 16"),
    ("segment_size_mb:513", RuntimeError, "20 to 512"),
    ("page_size:2m", RuntimeError, "only 1g"),
    ("per_process_memory_fraction:nan", RuntimeError, "0 to 1"),
    ("\udcff:1", ValueError, r"Unrecognized key '\?'"),
]


@isolated()
def test_what_torch_npu_rejects_stops_the_devices_from_starting():
    for text, error, cause in REJECTED:
        os.environ["PYTORCH_NPU_ALLOC_CONF"] = text
        assert torch.npu.is_available()
        with pytest.raises(error, match=f"PYTORCH_NPU_ALLOC_CONF='.*{cause}"):
            nbytes(1)
    os.environ["PYTORCH_NPU_ALLOC_CONF"] = os.environ["PYTORCH_ALLOC_CONF"] = EXPANDABLE
    with pytest.raises(RuntimeError, match="Both PYTORCH_NPU_ALLOC_CONF and PYTORCH_ALLOC_CONF"):
        nbytes(1)
    del os.environ["PYTORCH_ALLOC_CONF"]
    os.environ["PYTORCH_NPU_ALLOC_CONF"] = """
        expandable_segments: False, max_split_size_mb:20MB, garbage_collection_threshold:0.6,
        multi_stream_lazy_reclaim:True, pinned_mem_register:False, pinned_max_cached_size_mb:0,"""
    nbytes(1)
    assert torch.npu.memory_stats()["max_split_size"] == 20 * MiB


@isolated(
    TORCHNPU_SIM_CHIP="ideal",
    PYTORCH_NPU_ALLOC_CONF=f"backend:native,{EXPANDABLE},max_split_size_mb:32",
    PYTORCH_ALLOC_CONF="max_split_size_mb:64",
)
def test_the_ideal_chip_passes_over_what_others_reject():
    nbytes(1)
    assert torch.npu.memory_stats()["max_split_size"] == 32 * MiB
    assert not torch.npu.memory_snapshot()[0]["is_expandable"]
    for text, _, _ in REJECTED[:-1]:
        configure(text)
    configure(f"unknown:1,{EXPANDABLE}")
    nbytes(2 * MiB)
    assert sum(each["is_expandable"] for each in torch.npu.memory_snapshot()) == 1


@isolated()
def test_switching_expandable_segments_while_running():
    def kinds():
        segments = torch.npu.memory_snapshot()
        return sorted(each["is_expandable"] for each in segments if each["allocated_size"])

    configure(EXPANDABLE)
    assert not torch.npu.is_initialized()
    tensors = [nbytes(2 * MiB)]
    configure("pinned_max_cached_size_mb:8")  # leaves it on
    tensors.append(nbytes(30 * MiB))
    assert kinds() == [True]
    configure("expandable_segments:False")
    tensors.append(nbytes(2 * MiB))  # not in the free end of the expandable segment
    assert kinds() == [False, True]
    del tensors
    torch.npu.empty_cache()
    assert torch.npu.memory_reserved() == 0


@isolated(PYTORCH_NPU_ALLOC_CONF="max_split_size_mb:50")
def test_a_rejected_change_changes_nothing():
    torch.npu.init()
    for text, error, cause in [
        ("max_split_size_mb:64,roundup_power2_divisions:4", ValueError, "Unsupported setting"),
        (f"max_split_size_mb:64,{EXPANDABLE}", RuntimeError, "cannot be enabled with"),
        (None, TypeError, "must be a str"),
    ]:
        with pytest.raises(error, match=cause):
            configure(text)
    configure("")
    assert torch.npu.memory_stats(1)["max_split_size"] == 50 * MiB
    configure(EXPANDABLE)  # each change resets max_split_size_mb
    assert torch.npu.memory_stats(1)["max_split_size"] == -1


@pytest.mark.parametrize(("excess", "reserved"), [(20, 176), (30, 100)])
@isolated()
def test_how_much_larger_an_unsplit_block_may_be(excess, reserved):
    configure(f"max_split_size_mb:50,max_non_split_rounding_mb:{excess}")
    block_of(100 * MiB)
    block_of(76 * MiB)
    assert torch.npu.memory_reserved() == reserved * MiB
