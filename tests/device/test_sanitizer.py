import inspect
import os
import resource

import pytest
import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.npu import Event, Stream, current_stream, stream

from support import found, isolated

sanitized = isolated(TORCHNPU_SIM_SANITIZE="1")


def ready(*shape):
    """A tensor that every stream may use."""
    tensor = torch.ones(shape, device="npu")
    torch.npu.synchronize()
    return tensor


def races():
    return pytest.raises(RuntimeError, match="Two streams race")


@pytest.mark.parametrize("variable", ["TORCHNPU_SIM_SANITIZE", "TORCH_NPU_SANITIZER"])
@isolated()
def test_a_race_names_both_operators_streams_lines_and_the_missing_wait(variable):
    os.environ[variable] = "1"
    side = Stream()
    line = inspect.currentframe().f_lineno
    values = torch.ones(4, device="npu")
    with stream(side), races() as error:
        values.mul_(2)
    assert str(error.value).splitlines()[1:] == [
        f"  earlier: aten::ones writes on the default stream of npu:0 at {__file__}:{line + 1}",
        f"  later:   aten::mul_.Tensor writes on stream 1 of npu:0 at {__file__}:{line + 3}",
        "Missing: stream 1 of npu:0 must wait for the default stream of npu:0, "
        "with wait_stream or wait_event.",
    ]
    assert values.tolist() == [1] * 4  # the racing kernel did not run
    assert found("race") == [("aten::mul_.Tensor", 1)]


@sanitized
def test_which_pairs_race():
    read, write = torch.Tensor.sum, torch.Tensor.zero_
    for first, second in [(read, write), (write, read), (write, write), (write, torch.Tensor.cpu)]:
        values = ready(4)
        first(values)
        with stream(Stream()), races():
            second(values)
    values = ready(4)
    read(values)
    with stream(Stream()):
        read(values)
        write(torch.zeros_like(write(ready(4))))  # only lends its shape


@sanitized
def test_every_kind_of_wait_orders():
    def through_a_third_stream(side):
        third = Stream(1)
        third.wait_stream(current_stream())
        side.wait_stream(third)

    for wait in (
        lambda side: side.wait_stream(current_stream()),
        lambda side: side.wait_event(current_stream().record_event()),
        lambda side: current_stream().record_event().wait(side),
        lambda side: current_stream().record_event().synchronize(),
        lambda side: current_stream().record_event().query(),
        lambda side: current_stream().synchronize(),
        lambda side: torch.npu.synchronize(),
        lambda side: torch.ones(1, device="npu").item(),
        lambda side: torch.ones(1).npu(),
        through_a_third_stream,
    ):
        side, values = Stream(), ready(4).mul_(2)
        wait(side)
        with stream(side):
            assert values.add_(1).tolist() == [3] * 4


@sanitized
def test_waits_that_do_not_order():
    side, values, early = Stream(), ready(4), Event()
    early.record()
    values.mul_(2)
    side.wait_event(early)
    current_stream().wait_stream(side)
    side.synchronize()
    torch.npu.synchronize(1)
    with stream(side), races():
        values.sum()


@sanitized
def test_views_race_exactly_where_they_share_an_element():
    generator = torch.Generator().manual_seed(0)

    def random_slices():
        draws = torch.randint(0, 6, (3, 3), generator=generator).tolist()
        return tuple(
            slice(start, start + length + 1, step % 3 + 1) for start, length, step in draws
        )

    outcomes = set()
    for _ in range(300):
        first, second, values = random_slices(), random_slices(), ready(6, 6, 6)
        touched = torch.zeros(6, 6, 6, dtype=torch.bool)
        touched[first] = True
        overlap = bool(touched.permute(2, 0, 1)[second].any())
        outcomes.add(overlap)
        values[first].zero_()
        with stream(Stream()):
            if overlap:
                with races():
                    values.permute(2, 0, 1)[second].zero_()
            else:
                values.permute(2, 0, 1)[second].zero_()
        torch.npu.synchronize()
    assert outcomes == {False, True}


@sanitized
def test_an_old_write_among_thousands_is_remembered():
    values = ready(3000, 2)
    for row in values[:-1]:
        row.zero_()
    with stream(Stream()):
        values[-1].zero_()
        with races():
            values[0].sum()


@sanitized
def test_running_statistics_are_written_only_in_training():
    norm, batch = nn.BatchNorm1d(3).npu().eval(), ready(4, 3)
    norm(batch)
    with stream(Stream()):
        norm.running_mean.sum()
    with races():
        norm.train()(batch)


@sanitized
def test_reuse_of_a_block_that_another_stream_may_still_use():
    def hand_over(protect):
        side = Stream()
        values = torch.ones(1000, device="npu")
        side.wait_stream(current_stream())
        with stream(side):
            values.sum()
        protect(values, side)
        del values
        torch.zeros(1000, device="npu")

    hand_over(torch.Tensor.record_stream)
    hand_over(lambda values, side: current_stream().wait_stream(side))
    with pytest.raises(
        RuntimeError, match=r"(?s)was reused.*aten::sum.*aten::zeros.*record_stream"
    ):
        hand_over(lambda values, side: None)
    assert torch.zeros(1000, device="npu").sum().item() == 0


@sanitized
def test_a_new_tensor_inherits_the_work_on_its_blocks_last_tenant():
    side = Stream()
    torch.ones(1000, device="npu").mul_(2)
    fresh = torch.empty(1000, device="npu")
    with stream(side), pytest.raises(RuntimeError, match="which a freed tensor held before"):
        fresh.zero_()
    side.wait_stream(current_stream())
    with stream(side):
        assert fresh.zero_().sum().item() == 0


@sanitized
def test_growing_a_storage_reads_it():
    values = torch.ones(4, device="npu")
    with stream(Stream()), races():
        values.resize_(100)
    assert values.shape == (4,)


@sanitized
def test_record_stream_covers_a_nested_tensor():
    side, nested = Stream(), torch.nested.nested_tensor([torch.ones(100)], device="npu")
    with stream(side):
        nested.to_padded_tensor(0.0)
    nested.record_stream(side)
    address = nested.values().data_ptr()
    del nested
    assert torch.zeros(100, device="npu").data_ptr() != address


@sanitized
def test_a_copy_to_the_host_arrives_only_after_a_wait_by_any_route():
    values = torch.arange(4.0, device="npu")
    for wait in (
        torch.npu.synchronize,
        torch.accelerator.synchronize,
        current_stream().synchronize,
        current_stream().query,
        lambda: current_stream().record_event().synchronize(),
        values[0].item,
        values.cpu,
        values.nonzero,
    ):
        copies = [values.to("cpu", non_blocking=True), torch.zeros(8)[::2].copy_(values, True)]
        integers = values.int().to("cpu", non_blocking=True)
        Stream().synchronize()
        assert all(copy.isnan().all() for copy in copies)
        assert integers.tolist() == [0xA5A5A5A5 - 2**32] * 4
        wait()
        assert all(copy.tolist() == [0, 1, 2, 3] for copy in [*copies, integers])


@sanitized
def test_the_stream_itself_sees_a_copy_that_the_host_does_not():
    values = torch.arange(4.0, device="npu")
    parked = values.to("cpu", non_blocking=True)
    back = parked[1:].to("npu", non_blocking=True)
    assert parked.isnan().all()
    assert back.tolist() == [1, 2, 3]
    parked.copy_(values * 2, non_blocking=True)
    assert parked.copy_(values * 3).tolist() == [0, 3, 6, 9]


@sanitized
def test_the_stream_sees_pending_copies_through_any_tensor_over_their_bytes():
    generator = torch.Generator().manual_seed(0)

    def random_view():
        draws = torch.randint(0, 6, (3, 3), generator=generator).tolist()
        slices = tuple(slice(start, start + n + 1, step % 3 + 1) for start, n, step in draws)
        order = torch.randperm(3, generator=generator).tolist()
        return lambda tensor: torch.from_numpy(tensor.numpy()[slices]).permute(order)

    for _ in range(100):
        buffer, expected = torch.zeros(6, 6, 6), torch.zeros(6, 6, 6)
        seen = []
        for _ in range(6):
            written, read = random_view(), random_view()
            values = written(expected).normal_(generator=generator)
            written(buffer).copy_(values.to("npu", non_blocking=True), non_blocking=True)
            assert written(buffer).isnan().all()
            seen.append((read(buffer).to("npu", non_blocking=True), read(expected).clone()))
        odd_bytes = buffer.view(torch.uint8).flatten()[3::5].to("npu", non_blocking=True)
        assert torch.equal(odd_bytes.cpu(), expected.view(torch.uint8).flatten()[3::5])
        assert all(torch.equal(on_npu.cpu(), values) for on_npu, values in seen)
        assert torch.equal(buffer, expected)


@sanitized
def test_the_stream_sees_lazy_and_expanded_views_of_a_pending_copy():
    parked = torch.tensor([1 + 2j]).npu().to("cpu", non_blocking=True)
    views = [parked.conj(), parked.conj().imag, parked.expand(2), parked[:0]]
    back = [torch.empty_like(view, device="npu").copy_(view, non_blocking=True) for view in views]
    assert [tensor.tolist() for tensor in back] == [[1 - 2j], [-2], [1 + 2j] * 2, []]


@sanitized
def test_a_pending_copy_follows_a_storage_that_is_resized():
    x, grown, emptied = ready(2), torch.zeros(3), torch.zeros(2)
    grown[1:].copy_(x, non_blocking=True)
    emptied.copy_(x, non_blocking=True)
    grown.resize_(1 << 20)
    emptied.untyped_storage().resize_(0)
    assert grown[:3].npu().tolist() == grown[:3].tolist() == [0, 1, 1]


def peak_mebibytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


@sanitized
def test_copies_to_one_buffer_replace_each_other():
    x, buffer, before = ready(1 << 18), torch.zeros(1 << 18).pin_memory(), peak_mebibytes()
    for _ in range(200):
        buffer.copy_(x.add_(1), non_blocking=True)
    assert peak_mebibytes() - before < 50
    assert buffer.isnan().all()
    torch.npu.synchronize()
    assert buffer.eq(201).all()


@sanitized
def test_past_the_limit_of_bytes_the_oldest_copies_arrive():
    x = ready(25 << 20)  # 100 MiB
    copies = [x.to("cpu", non_blocking=True) for _ in range(3)]
    assert [bool(copy[-1].isnan()) for copy in copies] == [False, True, True]
    assert copies[0].eq(1).all()


@sanitized
def test_large_targets_count_against_the_limit_only_once_they_are_dropped():
    x, buffers = ready(1), [torch.empty(100 << 20, dtype=torch.uint8) for _ in range(6)]
    for index in range(6):
        buffers[index][:4].view(torch.float32).copy_(x, non_blocking=True)
    assert all(buffer[0] == 0xFF for buffer in buffers)
    storages = [StorageWeakRef(buffer.untyped_storage()) for buffer in buffers]
    buffers.clear()
    x.to("cpu", non_blocking=True)
    assert [storage.expired() for storage in storages] == [True] * 4 + [False] * 2


@pytest.mark.parametrize("fate", ["dropped", "kept", "copied back"])
@sanitized
def test_a_copys_source_may_be_reused_only_if_nobody_can_read_its_target(fate):
    side, x = Stream(), ready(1000)
    with stream(side):
        copy = x.to("cpu", non_blocking=True)[:1]
        if fate != "kept":
            copy = copy.to("npu", non_blocking=True) if fate == "copied back" else None
        x.to("cpu", non_blocking=True)  # must not hide the first
    del x
    if copy is None:  # as in each of vLLM's ranks but the first
        assert torch.zeros(1000, device="npu").sum() == 0
    else:
        with pytest.raises(RuntimeError, match="was reused"):
            torch.zeros(1000, device="npu")


@sanitized
def test_copies_race_on_a_pinned_buffer():
    first, second, x = Stream(), Stream(), ready(2)
    buffer = torch.zeros(4).pin_memory()
    with stream(first):
        buffer[:2].to("npu", non_blocking=True)
    with stream(second):
        buffer[:2].to("npu", non_blocking=True)  # two reads
        buffer[2:].copy_(x, non_blocking=True)  # other bytes
        with races():
            buffer[:2].copy_(x, non_blocking=True)
        second.wait_stream(first)
        buffer[:2].copy_(x, non_blocking=True)
    with races():
        buffer.npu()
    second.synchronize()
    assert buffer.npu().tolist() == [1] * 4


@sanitized
def test_a_freed_pinned_buffer_is_forgotten():
    x = ready(2)
    for _ in range(20):  # the host's allocator soon repeats an address
        with stream(Stream()):
            torch.zeros(2).pin_memory().to("npu", non_blocking=True)
        assert torch.empty(2, pin_memory=True).copy_(x).tolist() == [1, 1]


@sanitized
def test_uninitialised_memory_is_poisoned():
    for dtype in (torch.float16, torch.bfloat16, torch.float64, torch.complex64):
        assert torch.empty(5, dtype=dtype, device="npu").cpu().isnan().all()
    for dtype in (torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz):
        assert torch.empty(5, dtype=dtype, device="npu").cpu().float().isnan().all()
    assert torch.npu.FloatTensor(2, 3).isnan().all()
    assert torch.empty(2, dtype=torch.uint8, device="npu").tolist() == [0xA5] * 2
    assert ready(2).resize_(3).cpu().isnan().tolist() == [False, False, True]


@sanitized
def test_no_false_alarm_in_training_across_streams_and_devices():
    first, second, side = nn.Linear(4, 4).npu(0), nn.Linear(4, 4).npu(1), Stream()
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()])
    losses = []
    for _ in range(5):
        side.wait_stream(current_stream())
        with stream(side):
            hidden = first(torch.ones(2, 4, device="npu")).relu()
        current_stream().wait_stream(side)
        hidden.record_stream(current_stream())
        loss = second(hidden.npu(1)).square().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    assert losses[-1] < losses[0]


@pytest.mark.slow
@sanitized
def test_memory_stays_bounded_over_a_million_operators():
    table, side = ready(100_000, 4), Stream()

    def peak_after(steps):
        for step in range(steps):
            table[step * 7 % 100_000, ::2].add_(1)
            side.wait_stream(current_stream())
            with stream(side):
                table[0].neg().to("cpu", non_blocking=True)
            current_stream().wait_stream(side)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    warm = peak_after(10_000)
    assert peak_after(340_000) - warm < 8 * 1024
