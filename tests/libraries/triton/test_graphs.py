"""A launch is captured and replayed like any other kernel."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.libraries


@triton.jit
def add_scaled(x, total, scale, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(total + at, tl.load(total + at) + tl.load(x + at) * scale)


def test_capture_runs_nothing_and_replay_keeps_the_grid_and_the_scalars():
    x, total = torch.ones(6, device="npu"), torch.zeros(8, device="npu")
    programs = 2
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        add_scaled[lambda meta: (programs,)](x + 1, total[2:], 0.5, BLOCK=2)
        doubled = total * 2
    assert total.tolist() == [0] * 8
    programs = 3
    for value in (1, 5):
        x.fill_(value)
        graph.replay()
    assert doubled.tolist() == [0, 0, 8, 8, 8, 8, 0, 0]


def test_a_graph_does_not_keep_an_argument_alive():
    x, total = torch.ones(2, device="npu"), torch.zeros(2, device="npu")
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        add_scaled[(1,)](x, total, 1, 2)
    del x
    with pytest.raises(RuntimeError, match="freed"):
        graph.replay()
