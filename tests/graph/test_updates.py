"""`auto_dispatch_capture`, `NPUGraph.update` and the handlers of operators."""

from typing import ClassVar

import pytest
import torch
from torch.testing import assert_close

from support import isolated
from torchnpu_sim import _reference_ops  # noqa: F401

KEYS, SIZE = 16, 32


def fused(q, kv, length):
    options = {"input_layout": "BNSD", "num_heads": 1, "actual_seq_lengths_kv": [length]}
    return torch.ops.npu.npu_fused_infer_attention_score(q, kv, kv, **options)[0]


def fused_v2(q, kv, length):
    options = {"input_layout": "BNSD", "num_query_heads": 1, "actual_seq_kvlen": [length]}
    return torch.ops.npu.npu_fused_infer_attention_score_v2(q, kv, kv, **options)[0]


def paged(q, kv, length):
    cache, out = kv.view(1, KEYS, 1, SIZE), torch.empty_like(q[0])
    table, lengths = q.new_zeros(1, 1, dtype=torch.int32), torch.tensor([length]).int()
    torch.ops.atb._npu_paged_attention(q[0], cache, cache, 1, 1, 1.0, table, lengths, out)
    return out[None]


def lengths(length):
    """Each operator takes its own key, and ignores the others."""
    return {
        "actual_seq_lengths_kv": [length],
        "actual_seq_kvlen": [length],
        "context_lens": torch.tensor([length]).int(),
    }


def assert_attends(result, q, kv, length):
    keys = kv[:, :, :length].cpu().float()
    expected = (q.cpu().float() @ keys.mT).softmax(-1) @ keys
    assert_close(result.cpu().float(), expected, atol=2e-3, rtol=2e-3)


@pytest.fixture
def operands():
    return (torch.randn(1, 1, 1, SIZE) / 8).half().npu(), torch.randn(1, 1, KEYS, SIZE).half().npu()


def capture(function):
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph, auto_dispatch_capture=True):
        results = function()
    return graph, results


@pytest.mark.parametrize("attend", [fused, fused_v2, paged])
def test_an_update_may_come_before_or_after_its_replay(attend, operands):
    graph, result = capture(lambda: -attend(*operands, 3))
    graph.update([lengths(9)])
    graph.replay()
    assert_attends(-result, *operands, 9)
    graph.replay()
    graph.update([lengths(5)])
    assert_attends(-result, *operands, 5)


def test_there_is_one_update_for_all_calls_or_one_for_each(operands):
    graph, results = capture(lambda: [attend(*operands, 3) for attend in (fused, paged, fused)])
    with pytest.raises(RuntimeError, match=r"3 operators .* has 2 elements"):
        graph.update([lengths(4)] * 2)
    with pytest.raises(TypeError, match="list of dicts"):
        graph.update(lengths(4))
    for updates, expected in ([lengths(4)], [4, 4, 4]), ([lengths(7), {}, lengths(2)], [7, 4, 2]):
        graph.update(updates)
        graph.replay()
        for result, length in zip(results, expected, strict=True):
            assert_attends(result, *operands, length)


def test_a_refused_update_leaves_the_graph_usable(operands):
    graph, result = capture(lambda: fused(*operands, 3))
    with pytest.raises(RuntimeError, match="actual_seq_lengths_kv"):
        graph.update([{"actual_seq_lengths_kv": "long"}])
    graph.update([{}])
    graph.replay()
    assert_attends(result, *operands, 3)


def test_an_update_needs_auto_dispatch_capture(operands):
    with torch.npu.graph(graph := torch.npu.NPUGraph()):
        fused(*operands, 3)
    with pytest.raises(RuntimeError, match="auto_dispatch_capture=True"):
        graph.update([lengths(4)])


@isolated()
def test_a_handler_makes_another_operator_updatable():
    @torch.npu.register_npu_graph_handler(["clamp.default", "clamp.out"])
    class Clamp(torch.npu.NpuGraphOpHandler):
        UPDATE_SPECS: ClassVar = {"clamp.out": [("arg", 1, "least")]}

        @classmethod
        def prepare_capture(cls, func, args, kwargs):
            return torch.ops.aten.clamp.out, args, {"out": torch.empty_like(args[0])}

    x = torch.arange(4.0).npu()
    graph, result = capture(lambda: x.clamp(1))
    graph.update([{"least": 2}])
    graph.replay()
    assert result.tolist() == [2, 2, 2, 3]
