"""Launches on many cores, and what the rest of the simulator sees of them."""

import threading
from pathlib import Path

import pytest
import torch
from torch.autograd import DeviceType

import torchnpu_sim
from support import found, isolated
from support.ascendc import build_once, launch
from support.graphs import captured


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_once(Path(__file__).with_name("launches.asc"), tmp_path_factory)


@pytest.fixture(autouse=True)
def _free_of_warnings():
    torchnpu_sim.report(clear=True)
    yield
    assert found("kernel_warning") == []


def blocks_of(values):
    return torch.tensor(values, dtype=torch.int32).repeat_interleave(8).npu()


@pytest.mark.parametrize("blocks", [1, 48, 200])
def test_each_block_runs_once_and_knows_its_place(library, blocks):
    lines = torch.full((blocks, 8), -1, device="npu")
    launch(library, "identify", lines, blocks=blocks)
    assert lines.tolist() == [[i, blocks, i, blocks, -1, -1, -1, -1] for i in range(blocks)]


@pytest.mark.parametrize("blocks", [0, -1, 65536])
def test_the_number_of_blocks_is_limited(library, blocks):
    with pytest.raises(RuntimeError, match=f"{blocks} blocks, but it must be 1 to 65535"):
        launch(library, "print", blocks=blocks)


def test_cores_meet_at_a_barrier(library):
    values = blocks_of(range(48))
    launch(library, "rotate", values, 5, blocks=48)
    assert torch.equal(values, blocks_of(range(48)).roll(-5 * 8))


@pytest.mark.parametrize(("chip", "cores"), [("Ascend910B2", 48), ("Ascend910B4", 40)])
def test_a_barrier_of_more_blocks_than_cores_hangs(library, chip, cores):
    with torchnpu_sim.use_chip(chip):
        launch(library, "rotate", blocks_of(range(cores)), 1, blocks=cores)
        with pytest.raises(RuntimeError, match=f"1 cannot start on the chip's {cores} cores"):
            launch(library, "rotate", blocks_of(range(cores + 1)), 1, blocks=cores + 1)


def test_a_core_waits_for_a_later_one(library):
    sums, workspace = blocks_of([-1] * 6), blocks_of([0] * 6)
    launch(library, "relay", sums, workspace, blocks=6)
    assert torch.equal(sums, blocks_of([sum(range(core, 6)) for core in range(6)]))


def test_a_core_that_polls_through_a_reference_lets_the_others_run(library):
    values = blocks_of([0, 0])
    launch(library, "poll", values, blocks_of([0]), blocks=2)
    assert torch.equal(values, blocks_of([7, 7]))


def test_flags_between_the_cores_of_a_pair(library):
    values = blocks_of(range(6))
    launch(library, "swap_in_pairs", values, blocks=6)
    assert torch.equal(values, blocks_of([1, 0, 3, 2, 5, 4]))


def test_atomic_sums_are_taken_in_the_order_of_the_cores(library):
    parts, total = torch.randn(40, 8) * 10.0 ** torch.randint(8, (40, 8)), torch.zeros(8).npu()
    launch(library, "add_up", parts.npu(), total, blocks=40)
    assert torch.equal(total.cpu(), sum(parts))


def test_a_kernel_may_dereference_a_global_pointer(library):
    result = torch.zeros(5, dtype=torch.int32, device="npu")
    launch(library, "read_a_tiling_struct", torch.tensor([4, 3]).int().npu(), result)
    assert result.tolist() == [0, 3, 6, 9, 0]


def test_printing(library, capfd):
    launch(library, "print", torch.tensor([0.25, -2]).npu(), blocks=2)
    lines = ["core {0} has 1.5", "DumpTensor: desc=7, core={0}", "[0.25, -2]"]
    assert capfd.readouterr().out.splitlines() == [e.format(i) for i in (0, 1) for e in lines]


def test_threads_may_launch_at_once(library):
    tensors = [torch.zeros(32, device="npu") for _ in range(3)]

    def work(tensor):
        for _ in range(50):
            launch(library, "increment", tensor, blocks=4)

    threads = [threading.Thread(target=work, args=[tensor]) for tensor in tensors]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [tensor.tolist() for tensor in tensors] == [[50] * 32] * 3


def test_the_stream_chooses_the_device(library):
    values = torch.zeros(8, device="npu:1")
    launch(library, "increment", values, stream=torch.npu.Stream("npu:1").npu_stream)
    torch.npu.synchronize(1)
    assert values.tolist() == [1] * 8
    assert torch.npu.current_device() == 0
    with pytest.raises(RuntimeError, match="is not a stream"):
        launch(library, "increment", values, stream=values.data_ptr())


@pytest.mark.parametrize("chip", ["Ascend310P3", "Ascend950PR_9579"])
def test_other_chips_are_not_simulated(library, chip):
    with torchnpu_sim.use_chip(chip), pytest.raises(RuntimeError, match=f"not for {chip}"):
        launch(library, "increment", torch.zeros(8, device="npu"))
    assert found("unsimulated") == [("increment", 1)]


@isolated()
def test_the_profiler_shows_a_launch_on_its_stream(library):
    values, side = torch.zeros(8, device="npu"), torch.npu.Stream()
    with torch.profiler.profile() as profiler:
        launch(library, "increment", values, stream=side.npu_stream)
    kernels = [each for each in profiler.events() if each.device_type == DeviceType.PrivateUse1]
    assert [(e.name, e.device_resource_id) for e in kernels] == [("increment", side.stream_id)]


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_the_sanitizer_knows_the_bytes_that_a_launch_uses(library):
    values, side = torch.zeros(16, device="npu"), torch.npu.Stream()
    with pytest.raises(RuntimeError, match=r"(?s)earlier: aten::zeros.* later:   increment"):
        launch(library, "increment", values, stream=side.npu_stream)

    torch.npu.synchronize()
    launch(library, "increment", values, stream=side.npu_stream)
    values[8:].sum()
    with pytest.raises(RuntimeError, match="earlier: increment writes on stream 1"):
        values[:8].sum()
    torch.npu.current_stream().wait_stream(side)
    values.sum()


def test_a_graph_replays_a_launch(library):
    lines = torch.full((2, 8), -1, device="npu")
    graph, first = captured(lambda: (launch(library, "identify", lines, blocks=2), lines[:, 0] + 5))
    assert lines.eq(-1).all()
    graph.replay()
    assert first[1].tolist() == [5, 6]
