"""What CANN's runtime and torch_npu refuse around a capture."""

import threading

import pytest
import torch

import torchnpu_sim
from support import found, isolated
from support.graphs import captured, here


@pytest.fixture
def x():
    return torch.ones(4, device="npu")


def on_a_thread(work):
    """What `work` raises on another thread, or None."""
    errors = [None]

    def run():
        try:
            work()
        except RuntimeError as error:
            errors.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    return errors[-1]


def recorded(**options):
    event = torch.npu.Event(**options)
    event.record()
    return event


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: x.sum().item(), "107027"),
        (lambda x: x.cpu(), "107030.*107027"),
        (lambda x: x.nonzero(), "nonzero.*107027"),
        (lambda x: x[x > 0], "107027"),
        (lambda x: x.copysign(x), "copysign.*107027"),  # falls back to the CPU
        (lambda x: torch.tensor([1.0], device="npu"), "blocking copy.*107030"),
        (lambda x: x[torch.tensor([0, 1])], "blocking copy"),
        (lambda x: x.copy_(torch.ones(4), non_blocking=True), "pinned"),
        (lambda x: torch.ones(4).copy_(x, non_blocking=True), "pinned"),
        (lambda x: torch.npu.current_stream().synchronize(), "107027"),
        (lambda x: torch.npu.current_stream().query(), "107027"),
        (lambda x: torch.npu.synchronize(), "107027"),
        (lambda x: torch.npu.empty_cache(), "107027"),
        (lambda x: recorded().synchronize(), "107028"),
        (lambda x: recorded().query(), "107028"),
        (
            lambda x: recorded(enable_timing=True).elapsed_time(recorded(enable_timing=True)),
            "107028",
        ),
        (lambda x: torch.npu.default_stream().wait_event(recorded()), "107031"),
        (lambda x: torch.npu.current_stream().wait_stream(torch.npu.Stream()), "107024"),
        (lambda x: torch.npu.NPUGraph().capture_begin(), "capturing already"),
        (lambda x: x + x[:3], "must match the size"),
        (lambda x: x.add_(x[:3]), "must match the size"),
    ],
)
def test_a_capture_refuses_a_mistake_and_goes_on(x, mistake, message):
    def work():
        x.add_(1)
        with pytest.raises(RuntimeError, match=message):
            mistake(x)
        x.mul_(3)

    graph, _ = captured(work)
    graph.replay()
    assert x.tolist() == [6] * 4


@pytest.mark.parametrize(
    ("mode", "refuses_own", "refuses_other"),
    [("global", True, True), ("thread_local", True, False), ("relaxed", False, False)],
)
def test_the_mode_says_who_may_block_on_other_streams(x, mode, refuses_own, refuses_other):
    def work():
        errors = [None, on_a_thread(x.cpu)]
        with torch.npu.stream(torch.npu.default_stream()):
            try:
                x.cpu()
            except RuntimeError as error:
                errors[0] = error
        with pytest.raises(RuntimeError, match="107027"):
            x.cpu()
        return ["107030" in str(error) for error in errors]

    assert captured(work, capture_error_mode=mode)[1] == [refuses_own, refuses_other]


def test_the_calls_of_a_graph_must_come_in_order(x):
    graph, side = torch.npu.NPUGraph(), torch.npu.Stream()
    for early in (graph.replay, graph.pool):
        with pytest.raises(RuntimeError, match="without a preceding successful capture"):
            early()
    with pytest.raises(RuntimeError, match="107029"):
        graph.capture_end()
    with pytest.raises(RuntimeError, match="must be captured on a non-default stream"):
        graph.capture_begin()
    with torch.npu.stream(side):
        with pytest.raises(RuntimeError, match="Unknown capture_error_mode"):
            graph.capture_begin(capture_error_mode="lax")
        graph.capture_begin()
        x += 1
    with pytest.raises(RuntimeError, match="must end on the same stream"):
        graph.capture_end()
    assert "107038" in str(on_a_thread(lambda: (torch.npu.set_stream(side), graph.capture_end())))
    with torch.npu.stream(side):
        graph.capture_end()
        with pytest.raises(RuntimeError, match="already owns a captured graph"):
            graph.capture_begin()
    with pytest.raises(RuntimeError, match="cannot be replayed during"):
        captured(graph.replay)
    graph.reset()
    with torch.npu.graph(graph):
        x += 2
    graph.replay()
    assert x.tolist() == [3] * 4


def test_a_stream_that_is_not_joined_back_is_named_and_freed(x):
    graph, side = torch.npu.NPUGraph(), torch.npu.Stream()

    def capture():
        with torch.npu.graph(graph):
            side.wait_stream(torch.npu.current_stream())
            torch.npu.current_stream().wait_stream(side)
            with torch.npu.stream(side):
                x.add_(1)

    line = here(-2)
    with pytest.raises(RuntimeError, match=f"107025.*{line}"):
        capture()
    assert torch.npu.current_stream() == torch.npu.default_stream()
    side.synchronize()
    with pytest.raises(RuntimeError, match="without a preceding successful capture"):
        graph.replay()


def test_an_exception_ends_the_capture(x):
    with pytest.raises(ZeroDivisionError):
        captured(lambda: x.add_(1) * (1 / 0))
    assert torch.npu.current_stream() == torch.npu.default_stream()
    assert x.tolist() == [1] * 4


def test_a_freed_input_is_named_before_anything_runs(x):
    weight = torch.ones(4, device="npu")
    address = weight.data_ptr()
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        x += 1
        x *= weight
    line = here(-1)
    del weight
    successors = [torch.ones(4, device="npu") for _ in range(64)]
    assert address in [each.data_ptr() for each in successors]
    with pytest.raises(RuntimeError, match=rf"freed.*'other' \(Float\[4\]\) of aten::mul_.*{line}"):
        graph.replay()
    assert x.tolist() == [1] * 4


def test_an_input_whose_storage_has_moved_counts_as_freed(x):
    graph, _ = captured(x.cos)
    x.resize_(10_000)
    with pytest.raises(RuntimeError, match="has been freed"):
        graph.replay()


def test_a_tensor_that_only_lent_its_shape_may_be_freed():
    like = [torch.empty(3, device="npu")]
    graph, y = captured(lambda: torch.ones_like(like.pop()))
    graph.replay()
    assert y.tolist() == [1] * 3


def test_a_kernels_error_comes_at_the_replay_and_spoils_no_later_one(x):
    index = torch.tensor([9], device="npu")
    graph, y = captured(lambda: x.index_select(0, index))
    with pytest.raises(IndexError, match=f"(?s)out of range.*aten::index_select.*{here(-1)}"):
        graph.replay()
    index.zero_()
    graph.replay()
    assert y.tolist() == [1]


def test_an_in_place_operator_that_grows_its_operand_is_a_limit():
    total, batch = torch.ones(1, device="npu"), torch.ones(1, 2, 2, device="npu")
    with pytest.raises(NotImplementedError, match="makes its operand larger"):
        captured(lambda: total.addbmm_(batch, batch))
    assert total.tolist() == [1]


def test_a_sparse_tensor_is_a_limit(x):
    with torchnpu_sim.use_chip("ideal"):
        sparse = x.to_sparse()
        with pytest.raises(NotImplementedError, match="cannot take a sparse tensor"):
            captured(sparse.to_dense)


@isolated()
def test_aclop_operators_are_refused():
    image, weight = torch.ones(1, 1, 4, 4, device="npu"), torch.ones(1, 1, 3, 3, device="npu")
    torch.npu.config.allow_internal_format = True
    with pytest.raises(RuntimeError, match=r"Cannot run aclop operators.*allow_internal_format"):
        captured(lambda: torch.conv2d(image, weight))
    torch.npu.config.allow_internal_format = False
    graph, y = captured(lambda: torch.conv2d(image, weight))
    graph.replay()
    assert y.flatten().tolist() == [9] * 4
    torch.npu.set_compile_mode(jit_compile=True)
    with pytest.raises(RuntimeError, match=r"Cannot run aclop operators.*jit_compile=False"):
        captured(image.cos)
    assert [count for _, count in found("refusal")] == [1, 1]


@isolated(TASK_QUEUE_ENABLE="2")
def test_the_second_level_of_the_task_queue_is_refused():
    with pytest.raises(RuntimeError, match="TASK_QUEUE_ENABLE = 2"):
        captured(list)


@isolated(PYTORCH_NPU_ALLOC_CONF="pin_memory_expandable_segments:True")
def test_expandable_pinned_memory_is_refused():
    with pytest.raises(RuntimeError, match="pin_memory_expandable_segments=True"):
        captured(list)
