"""Device addresses, their bounds, atomics and the sanitizer."""

import threading
import weakref

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

import torchnpu_sim
from support import found, isolated

pytestmark = pytest.mark.libraries


@triton.jit
def copy(source, target, N: tl.constexpr, read_at=0, write_at=0, step=1):
    at = tl.arange(0, N) * step
    tl.store(target + write_at + at, tl.load(source + read_at + at))


def distance(source, target):
    return (target.data_ptr() - source.data_ptr()) // source.itemsize


def test_a_launch_copies_nothing_and_reports_nothing():
    cache = torch.empty(1 << 30, dtype=torch.uint8, device="npu")
    cache[:8] = 7
    torch.npu.reset_peak_memory_stats()
    torchnpu_sim.report(clear=True)
    copy[(1,)](cache, cache[-8:], 8)
    assert torch.npu.max_memory_allocated() == torch.npu.memory_allocated()
    assert not torchnpu_sim.report().findings
    assert cache[-8:].tolist() == [7] * 8


def test_the_lanes_of_one_access_may_be_in_tensors_that_a_table_names():
    @triton.jit
    def swap(table):
        pointers = tl.load(table + tl.arange(0, 2)).to(tl.pointer_type(tl.float32))
        tl.store(pointers, tl.flip(tl.load(pointers), 0))
        tl.atomic_add(pointers + 1, 10.0)

    small, large = torch.ones(2, device="npu"), torch.zeros(1 << 20, device="npu")
    swap[(1,)](torch.tensor([small.data_ptr(), large.data_ptr()], device="npu"))
    assert (small.tolist(), large[:2].tolist()) == ([0, 11], [1, 10])


def test_the_lanes_of_one_access_may_be_in_two_arguments():
    @triton.jit
    def interleave(a, b, out):
        at = tl.arange(0, 4)
        tl.store(out + at, tl.load(tl.where(at % 2 == 0, a + at, b + at)))

    a, b, out = (torch.full((4,), value, device="npu") for value in (1, 2, 0))
    interleave[(1,)](a, b, out)
    assert out.tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(("dtype", "poison"), [(torch.bfloat16, torch.nan), (torch.uint8, 0xA5)])
def test_a_stray_load_gives_poison_and_a_finding_at_its_line(dtype, poison):
    source, target = (torch.ones(3, dtype=dtype, device="npu") for _ in range(2))
    copy[(1,)](source, target, 3, read_at=-1)
    expected = torch.tensor([poison, 1, 1], dtype=dtype)
    torch.testing.assert_close(target.cpu(), expected, equal_nan=True)
    (finding,) = [each for each in torchnpu_sim.report().findings if each.kind == "kernel_warning"]
    assert (finding.op, finding.line) == ("copy", copy.fn.__code__.co_firstlineno + 3)


@pytest.mark.parametrize("where", ["before", "after", "far", "neighbour"])
def test_a_stray_store_is_an_error_and_writes_nothing(where):
    source, target, neighbour = (torch.full((4,), value, device="npu") for value in (1, 0, 0))
    offsets = {"before": -1, "after": 1, "far": 1 << 50, "neighbour": distance(target, neighbour)}
    with pytest.raises(RuntimeError, match=r"copy: tl\.store writes out of bounds: \d of 4"):
        copy[(1,)](source, target, 4, write_at=offsets[where])
    assert target.tolist() == neighbour.tolist() == [0] * 4
    assert found("kernel_error") == [("copy", 1)]


def test_a_freed_tensor_and_the_hosts_memory_are_out_of_bounds():
    @triton.jit
    def count(address):
        tl.atomic_add(address.to(tl.pointer_type(tl.int32)), 1)

    on_host = torch.zeros(1, dtype=torch.int32)
    for address in (on_host.npu().data_ptr(), on_host.data_ptr()):
        with pytest.raises(RuntimeError, match="an atomic operation writes out of bounds"):
            count[(1,)](address)


ATOMICS = {"add": torch.add, "max": torch.maximum, "min": torch.minimum, "xchg": lambda a, b: b}


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(-1, 3), st.integers(-9, 9)), min_size=1, max_size=12),
    st.sampled_from(list(ATOMICS)),
    st.sampled_from([torch.int32, torch.int8, torch.float32, torch.float16, torch.bfloat16]),
)
def test_atomics_apply_lane_after_lane(lanes, name, dtype):
    slots, values = torch.tensor(lanes).T.contiguous()
    expected, seen = torch.ones(4, dtype=dtype), []
    for slot, value in zip(slots[slots >= 0], values[slots >= 0].to(dtype), strict=True):
        seen.append(expected[slot].item())
        expected[slot] = ATOMICS[name](expected[slot], value)
    totals, olds = torch.ones(4, dtype=dtype).npu(), values.to(dtype).npu()
    apply_atomic[(1,)](totals, slots.npu(), olds, getattr(tl, f"atomic_{name}"), len(lanes))
    assert torch.equal(totals.cpu(), expected)
    assert olds.cpu()[slots >= 0].tolist() == seen


@triton.jit
def apply_atomic(totals, slots, values, ATOMIC: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    slot = tl.load(slots + at)
    tl.store(values + at, ATOMIC(totals + slot, tl.load(values + at), slot >= 0))


def test_one_program_wins_a_compare_and_swap():
    @triton.jit
    def claim(owner, wins):
        me = tl.program_id(0) + 1
        tl.store(wins + me - 1, tl.atomic_cas(owner, 0, me) == 0)

    owner, wins = torch.zeros(1, dtype=torch.int32).npu(), torch.zeros(5, dtype=torch.bool).npu()
    claim[(5,)](owner, wins)
    assert wins.nonzero().tolist() == [[owner.item() - 1]]


def test_a_launch_keeps_no_tensor():
    x = torch.ones(4, device="npu")
    copy[(1,)](x, x, 4)
    alive = weakref.ref(x.untyped_storage())
    del x
    assert alive() is None


def test_threads_take_turns():
    def work(row):
        with torch.npu.stream(torch.npu.Stream()):
            for index in range(40):
                copy[(2,)](row, row, 1, index, index + 1)

    rows = torch.zeros(3, 41)
    rows[:, 0] = torch.tensor([1, 2, 3])
    rows = rows.npu()
    threads = [threading.Thread(target=work, args=[row]) for row in rows]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert rows.tolist() == [[value] * 41 for value in (1, 2, 3)]


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_the_sanitizer_sees_the_exact_bytes():
    source, target = torch.ones(600, device="npu"), torch.zeros(600, device="npu")
    torch.npu.synchronize()
    for offset in (0, 1):  # two readers, and writers that interleave
        with torch.npu.stream(side := torch.npu.Stream()):
            copy[(1,)](source, target, 300, write_at=offset, step=2)
    with pytest.raises(RuntimeError, match=r"(?s)sanitizer.*copy.*test_memory\.py"):
        target[1].clone()
    with pytest.raises(RuntimeError, match="sanitizer"):
        copy[(1,)](source, source, 1)  # writes what the others may still be reading
    source[1].fill_(2)  # nobody read it
    torch.npu.current_stream().wait_stream(side)
    assert target[1::2].sum().item() == 300
