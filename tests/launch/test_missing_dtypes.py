"""Dtypes that a chip's kernel takes and the CPU's does not."""

import pytest
import torch
from torch.nn import functional as F

from support import assert_bit_equal

CALLS = {
    "avg_pool3d": lambda x: F.avg_pool3d(x, 2),
    "antialias": lambda x: F.interpolate(x, size=(3, 2), mode="bilinear", antialias=True),
    "cdist": lambda x: torch.cdist(x, x.detach() * 2, p=1),
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_narrow_floats_are_computed_in_float32_and_rounded_once(name, dtype):
    x = torch.randn(2, 4, 4, 4).to(dtype)
    on_npu, wide = x.npu().requires_grad_(), x.float().requires_grad_()
    result, expected = CALLS[name](on_npu), CALLS[name](wide)
    assert_bit_equal(result, expected.to(dtype))
    result.sum().backward()
    expected.sum().backward()
    assert_bit_equal(on_npu.grad, wide.grad.to(dtype))


def test_out_is_resized_and_written():
    x, out = torch.randn(1, 4, 4, 4).half(), torch.empty(0, dtype=torch.float16, device="npu")
    assert torch.ops.aten.avg_pool3d.out(x.npu(), [2] * 3, out=out) is out
    assert_bit_equal(out, F.avg_pool3d(x.float(), 2).half())


def test_several_results():
    x = torch.randn(4, 3).half()
    for result, expected in zip(torch.linalg.qr(x.npu()), torch.linalg.qr(x.float()), strict=True):
        assert_bit_equal(result, expected.half())


def test_integers_are_counted_as_transformers_counts_its_experts():
    experts = torch.tensor([0, 3, 3, 1], dtype=torch.int32)
    counts = torch.histc(experts.npu(), bins=4, min=0, max=3)
    assert_bit_equal(counts, torch.bincount(experts).int())


def test_unsigned_integers_keep_every_bit():
    values = torch.tensor([2**64 - 1, 2**53 + 1, 2**53], dtype=torch.uint64).npu()
    assert values.gather(0, torch.tensor([1, 0]).npu()).tolist() == [2**53 + 1, 2**64 - 1]
    assert (values[1:] < values[1]).tolist() == [False, True]


def test_a_result_is_promoted_as_torch_would():
    assert_bit_equal(torch.eye(3, dtype=torch.bool).npu().trace(), torch.tensor(3))


def test_values_that_no_other_dtype_holds_are_named_as_the_simulators_limit():
    values = torch.tensor([2**64 - 1, 2**64 - 2], dtype=torch.uint64).npu()
    with pytest.raises(NotImplementedError, match=r"(?s)'UInt64'.*a limit of the simulator's"):
        values.lt(values[0])


def test_an_operator_that_falls_back_has_only_the_cpus_dtypes():
    with pytest.raises(NotImplementedError, match=r"not implemented for 'Half'$"):
        torch.special.bessel_j0(torch.ones(2, dtype=torch.float16, device="npu"))
