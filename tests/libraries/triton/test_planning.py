"""A plan runs a launch only on memory that has real values."""

import pytest
import torch
import triton
import triton.language as tl

from support import isolated
from torchnpu_sim import _C

pytestmark = pytest.mark.libraries


@triton.jit
def double(x, out, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * 2)


@isolated()
def test_a_launch_on_large_tensors_is_skipped():
    _C.start_planning()
    small, large = torch.ones(4, device="npu"), torch.ones(2**28, device="npu")
    results = [torch.empty_like(small), torch.empty_like(large)]
    before = _C.plan_counters()["skipped"]
    double[(1,)](small, results[0], 4)
    double[(2**15,)](large, results[1], 2**13)
    assert _C.plan_counters()["skipped"] == before + 1
    assert results[0].tolist() == [2] * 4
    assert _C.content_of(results[1][:4]) == "hollow"
