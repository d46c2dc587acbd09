"""ATen operators that have no CPU kernel, against what the CPU computes in other ways."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from support import assert_bit_equal

PRODUCTS = {
    "mm": [(3, 4), (4, 5)],
    "bmm": [(2, 3, 4), (2, 4, 5)],
    "addmm": [(5,), (3, 4), (4, 5)],
    "baddbmm": [(3, 1), (2, 3, 4), (2, 4, 5)],
}


def halves(*shape):
    return torch.ones(shape, dtype=torch.float16, device="npu")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_with_an_out_dtype(name, dtype):
    product = getattr(torch, name)
    operands = [torch.randn(shape).to(dtype) for shape in PRODUCTS[name]]
    scales = {"beta": 0.5, "alpha": 2} if "add" in name else {}
    on_npu = [operand.npu() for operand in operands]
    for out_dtype in {dtype, torch.float32}:
        expected = product(*(operand.to(out_dtype) for operand in operands), **scales)
        assert_bit_equal(product(*on_npu, out_dtype=out_dtype, **scales), expected)
        for out in (torch.empty(0, dtype=out_dtype), torch.full_like(expected, torch.nan)):
            out = out.npu()
            assert product(*on_npu, out_dtype=out_dtype, out=out, **scales) is out
            assert_bit_equal(out, expected)


def test_a_float32_product_of_halves_does_not_overflow():
    x = halves(1, 4) * 256
    assert torch.mm(x, x.T, out_dtype=torch.float32).item() == 4 * 256**2
    assert torch.addmm(x[:, :1].float(), x, x.T, out_dtype=torch.float32).item() == 4 * 256**2 + 256


def test_a_product_over_nothing_is_zero():
    result = torch.bmm(halves(1, 2, 0), halves(1, 0, 2), out_dtype=torch.float32)
    assert result.tolist() == [[[0, 0], [0, 0]]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"mat2": halves(3, 2)}, r"shapes \[2, 2\] and \[3, 2\] cannot be multiplied"),
        (lambda: {"mat2": halves(2)}, "cannot be multiplied"),
        (lambda: {"mat2": halves(2, 2).float()}, "one dtype, but got Half and Float"),
        (lambda: {"mat2": halves(2, 2).cpu()}, "npu:0 and cpu"),
        (lambda: {"input": halves(3)}, r"\[3\] does not broadcast to \[2, 2\]"),
        (lambda: {"input": halves(2).bfloat16()}, "but has BFloat16"),
        (lambda: {"out_dtype": torch.bfloat16}, "but got BFloat16 for Half"),
        (lambda: {"out_dtype": torch.float16}, "out must be Half, but is Float"),
    ],
)
def test_a_refused_product_leaves_out_alone(change, message):
    out = torch.ones(1, device="npu")
    operands = {"input": halves(2), "mat1": halves(2, 2), "mat2": halves(2, 2)}
    with pytest.raises(RuntimeError, match=message):
        torch.addmm(**operands | {"out_dtype": torch.float32} | change(), out=out)
    assert out.tolist() == [1]


def test_products_follow_the_chips_dtypes():
    x = halves(2, 2).int()
    with pytest.raises(RuntimeError, match=r"int32.*Ascend910B2"):
        torch.mm(x, x, out_dtype=torch.int32)


def test_a_product_that_does_not_fit_is_out_of_memory():
    with pytest.raises(torch.OutOfMemoryError):
        torch.mm(halves(1 << 20, 1), halves(1, 1 << 20), out_dtype=torch.float32)


def test_masked_scale():
    x, mask = torch.tensor([1.0, 2, 3], device="npu"), torch.tensor([1, 0, 1], device="npu")
    assert torch._masked_scale(x, mask.byte(), 1.5).tolist() == [1.5, 0, 4.5]
    with pytest.raises(RuntimeError, match="a uint8 mask, but got Float and Long"):
        torch._masked_scale(x, mask, 1.5)


def test_depthwise_convolution():
    x, weight, bias = torch.randn(2, 3, 7, 7), torch.randn(6, 1, 3, 3), torch.randn(6)
    expected = F.conv2d(x, weight, bias, stride=2, padding=1, groups=3)
    arguments = (x.npu(), weight.npu(), [3, 3], bias.npu(), [2, 2], [1, 1], [1, 1])
    for out in ({}, {"out": torch.empty(0, device="npu")}):
        assert_bit_equal(torch.ops.aten._conv_depthwise2d(*arguments, **out), expected)


def test_the_overrideable_convolution_can_be_called_directly():
    x, weight = torch.randn(1, 2, 5), torch.randn(3, 2, 2)
    options = ([1], [0], [1], False, [0], 1)
    leaf = x.npu().requires_grad_()
    result = torch.ops.aten.convolution_overrideable(leaf, weight.npu(), None, *options)
    result.sum().backward()
    torch.testing.assert_close(result.cpu(), F.conv1d(x, weight))
    torch.testing.assert_close(leaf.grad.cpu(), F.conv_transpose1d(torch.ones(1, 3, 4), weight))


def test_the_steps_of_sync_batch_norm_add_up_to_batch_norm():
    x, grad = torch.randn(2, 5, 3, 4).unbind()
    norm = nn.BatchNorm1d(3)
    nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    ours = copy.deepcopy(norm).npu().requires_grad_(False)
    expected = norm(x.requires_grad_())
    expected.backward(grad)

    xs, grads = x.detach().npu().split([2, 3]), grad.npu().split([2, 3])  # two ranks
    counts = torch.tensor([8, 12], device="npu")
    local = map(torch.stack, zip(*(torch.batch_norm_stats(x, norm.eps) for x in xs), strict=True))
    stats = torch.batch_norm_gather_stats_with_counts(
        xs[0], *local, ours.running_mean, ours.running_var, 0.1, norm.eps, counts.float()
    )
    outputs = [torch.batch_norm_elemt(x, ours.weight, ours.bias, *stats, norm.eps) for x in xs]
    out = xs[1].new_empty(0)
    outputs[1] = torch.batch_norm_elemt(xs[1], ours.weight, ours.bias, *stats, norm.eps, out=out)
    ranks = [(g, x, *stats, ours.weight) for g, x in zip(grads, xs, strict=True)]
    sums = (torch.batch_norm_backward_reduce(*rank, True, True, True) for rank in ranks)
    *sums, grad_weight, grad_bias = map(sum, zip(*sums, strict=True))
    grad_xs = [torch.batch_norm_backward_elemt(*rank, *sums, counts.int()) for rank in ranks]
    torch.testing.assert_close(
        (torch.cat(outputs), torch.cat(grad_xs), grad_weight, grad_bias, *[*ours.buffers()][:2]),
        (expected, x.grad, norm.weight.grad, norm.bias.grad, norm.running_mean, norm.running_var),
        check_device=False,
    )
