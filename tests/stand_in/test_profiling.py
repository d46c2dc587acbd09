"""mstx, and what torch_npu's profiler lacks."""

import pytest
import torch

from support import found, isolated
from support.launcher import CLEAN, stand_in


def test_mstx_is_a_class_whose_ranges_enclose_operators():
    mstx, x = torch.npu.mstx(), torch.ones(1, device="npu")

    @mstx.annotate()
    def decorated():
        return x.exp()

    with torch.profiler.profile() as profile:
        assert (mstx.range_push("outer"), mstx.range_push("inner")) == (0, 1)
        x.cos()
        assert mstx.range_pop() == 1
        x.sin()
        assert (mstx.range_pop(), mstx.range_pop()) == (0, -1)
        with mstx.annotate("block", domain="mine"):
            x.tan()
        assert mstx.mstx_range("wrapped")(x.neg)().item() == -1
        decorated()
    parents = {e.name: e.cpu_parent.name for e in profile.events() if e.cpu_parent}
    expected = {
        "inner": "outer",
        "aten::cos": "inner",
        "aten::sin": "outer",
        "aten::tan": "mine:block",
        "aten::neg": "wrapped",
        "aten::exp": "decorated",
    }
    assert {name: parents[name] for name in expected} == expected


def test_mstx_only_warns_of_mistakes():
    with pytest.warns(UserWarning, match="needs a message"):
        assert torch.npu.mstx.range_push("") == -1
    with pytest.warns(UserWarning, match="id -5"):
        torch.npu.mstx.range_end(-5)


@isolated(**CLEAN)
def test_importing_a_method_of_mstx_diverges():
    from torch.npu.mstx import mstx

    assert found("divergence") == []
    from torch.npu.mstx import mark

    assert mark is mstx.mark is torch.npu.mstx.mark
    assert [op for op, _ in found("divergence")] == ["torch.npu.mstx.mark"]


@isolated(**CLEAN)
def test_what_only_torchs_profiler_has_diverges(tmp_path):
    profiler = stand_in("profiler")
    with profiler.profile(record_shapes=True) as profile:
        torch.ones(4, device="npu").cos()
        profile.step()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    assert found("divergence") == []
    assert "aten::cos" in profile.key_averages().table()
    assert "aten::cos" in [event.name for event in profile.events()]
    profiler.profile(acc_events=True)
    names = sorted(op.removeprefix("torch_npu.profiler.") for op, _ in found("divergence"))
    assert names == ["profile", "profile.events", "profile.key_averages"]
