"""16-bit products, convolutions and attention accumulate in float32, and round once."""

import random
import resource

import pytest
import torch
from torch.nn import functional as F

from support import assert_bit_equal, isolated
from torchnpu_sim import use_chip

NARROW = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
CAPABILITIES = torch.cpu.get_capabilities()
needs_a_host_that_widens = pytest.mark.skipif(
    any(CAPABILITIES.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16")),
    reason="this host's own 16-bit kernels are used",
)


def small_integers(*shape, dtype):
    """Sums of their products are exact in float32, in any order, but not in 16 bits."""
    return torch.randint(0, 4, shape).to(dtype)


def assert_rounded_once(function, *inputs):
    """Compares the result and the gradients with float64's, bit for bit."""
    ours = [each.npu().requires_grad_() for each in inputs]
    exact = [each.double().requires_grad_() for each in inputs]
    result, expected = function(*ours), function(*exact)
    assert_bit_equal(result, expected.to(result.dtype))
    weights = torch.randint(0, 2, result.shape)
    result.backward(weights.to(result.dtype).npu())
    expected.backward(weights.double())
    for one, other in zip(ours, exact, strict=True):
        assert_bit_equal(one.grad, other.grad.to(one.dtype))


@NARROW
def test_products_of_random_shapes_and_layouts(dtype):
    draw = random.Random(0)
    for _ in range(40):
        sides = [draw.choice([1, 2, 3, 40, 1030, 2100]), draw.choice([1, 2, 7, 300, 1025])]
        rows, inner, columns = draw.sample([*sides, draw.choice([1, 5, 64])], 3)
        batch = draw.choice([(), (), (1,), (3,)])
        left, right = (
            small_integers(*batch, b, a, dtype=dtype).mT
            if draw.random() < 0.5
            else small_integers(*batch, a, b, dtype=dtype)
            for a, b in ((rows, inner), (inner, columns))
        )
        assert_rounded_once(torch.bmm if batch else torch.mm, left, right)


@NARROW
def test_every_form_of_a_product(dtype):
    left, right = small_integers(2, 40, 1100, dtype=dtype), small_integers(2, 1100, 30, dtype=dtype)
    addend = small_integers(2, 40, 30, dtype=dtype)
    forms = [
        lambda c, a, b: torch.addmm(c[0, 0], a[0], b[0], beta=2, alpha=0.5),
        lambda c, a, b: torch.addmm(c[0] * torch.nan, a[0], b[0], beta=0),
        lambda c, a, b: c[0].addmm_(a[0], b[0]),
        lambda c, a, b: c.baddbmm_(a, b, alpha=-1),
        lambda c, a, b: torch.baddbmm(c[:1], a, b, out=c.new_empty(0)),
        lambda c, a, b: torch.mm(a[0], b[0], out=c.new_empty(30, 80)[:, ::2].t()),
        lambda c, a, b: torch.addbmm(c[0], a[:, :, :500], b[:, :500]),
        lambda c, a, b: torch.addmv(c[0, :, 0], a[0], b[0, :, 0]),
        lambda c, a, b: torch.mv(b[0].t(), a[0, 0]),
        lambda c, a, b: torch.dot(a[0, 0], b[0, :, 0]),
        lambda c, a, b: F.linear(a, b[0].t(), c[0, 0]),
        lambda c, a, b: torch._neg_view(a) @ b[0].expand(2, -1, -1),
    ]
    for form in forms:
        result = form(addend.npu(), left.npu(), right.npu())
        assert_bit_equal(result, form(addend.double(), left.double(), right.double()).to(dtype))
    wide = torch.bmm(left.npu(), right.npu(), out_dtype=torch.float32)
    assert_bit_equal(wide, left.float() @ right.float())


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x @ x.int(),
        lambda x: x @ x[1:],
        lambda x: torch.mm(x[None], x[None]),
        lambda x: torch.addmm(x[:3], x, x),
        lambda x: x[0].clone().addmm_(x, x),
        lambda x: torch.mm(x, x, out=x.float()),
        lambda x: torch.mm(x, x, out=x[0].clone().expand(64, 64)),
        lambda x: F.conv1d(x[None], x[..., None], x[0].float()),
        lambda x: F.conv1d(x[None], x[:, :5, None]),
    ],
)
def test_bad_arguments_are_refused_as_on_the_cpu(call):
    x = torch.ones(64, 64, dtype=torch.bfloat16)
    with pytest.raises(RuntimeError):
        call(x)
    with pytest.raises(RuntimeError):
        call(x.npu())


@NARROW
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (F.conv1d, [(9, 6, 50), (4, 6, 5), (4,)]),
        (lambda x, w: F.conv2d(x, w, stride=2, groups=2), [(9, 8, 12, 12), (6, 4, 3, 3)]),
        (F.conv_transpose2d, [(9, 4, 8, 8), (4, 5, 3, 3), (5,)]),
        (lambda x, w: F.conv2d(x.permute(0, 3, 1, 2), w), [(9, 9, 9, 40), (3, 40, 3, 3)]),
        (F.conv3d, [(9, 3, 6, 6, 6), (4, 3, 3, 3, 3)]),
    ],
)
def test_convolutions(function, shapes, dtype):
    assert_rounded_once(function, *(small_integers(*shape, dtype=dtype) for shape in shapes))


# The size of the parts goes with the number of threads.
def test_a_convolution_that_goes_in_parts(one_thread):
    shapes = [(7, 4, 400, 400), (3, 4, 1, 2), (3,)]
    assert_rounded_once(F.conv2d, *(small_integers(*x, dtype=torch.bfloat16) for x in shapes))


@NARROW
@pytest.mark.parametrize("keys", [33, 9000], ids=["whole", "in parts"])
@pytest.mark.parametrize("mask_shape", [None, (), (2, 1), (1, 8)])
def test_attention(dtype, keys, mask_shape, one_thread):
    query = torch.randn(2, 5, 8, 64).to(dtype).transpose(1, 2)
    key, value = (torch.randn(2, 4, keys, 64).to(dtype) for _ in range(2))
    mask = None if mask_shape is None else torch.randn(*mask_shape, 5, keys).to(dtype)

    def attend(move):
        inputs = [move(each).requires_grad_() for each in (query, key, value)]
        bias = None if mask is None else move(mask)
        out, _ = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(*inputs, attn_mask=bias)
        return out, *torch.autograd.grad(out, inputs, move(query))

    results, exact = attend(torch.Tensor.npu), attend(torch.Tensor.float)
    assert_bit_equal(results[0], exact[0].to(dtype))
    for result, expected in zip(results, exact, strict=True):  # backward reads the rounded output
        assert result.stride() == expected.stride()
        tolerance = 2 * torch.finfo(dtype).eps * expected.abs().max().item()
        torch.testing.assert_close(result.cpu().float(), expected, rtol=0, atol=tolerance)


@use_chip("ideal")
def test_the_ideal_chip_keeps_the_cpus_bits():
    x = torch.randn(2, 40, 40, 40).bfloat16()
    for call in (torch.matmul, F.conv2d, lambda a, b: F.scaled_dot_product_attention(a, b, b)):
        assert_bit_equal(call(x.npu(), x.npu()), call(x, x))


LARGE = {
    "product": (torch.mm, [(8, 8192), (8192, 8192)]),
    "convolution": (F.conv2d, [(64, 16, 256, 256), (1, 16, 1, 1)]),
    "attention": (F.scaled_dot_product_attention, [(1, 64, 4, 64), *[(1, 64, 8192, 64)] * 2]),
}


@needs_a_host_that_widens
@pytest.mark.parametrize("name", LARGE)
@isolated(TORCHNPU_SIM_MEMORY="160MiB")
def test_the_copies_are_bounded_and_not_on_the_device(name):
    torch.set_num_threads(1)
    function, shapes = LARGE[name]
    inputs = [torch.ones(shape, dtype=torch.bfloat16, device="npu") for shape in shapes]  # 128 MiB
    host_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result = function(*inputs)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - host_peak < 128 << 10
    assert torch.npu.max_memory_allocated() - torch.npu.memory_allocated() <= 20 << 10
    assert result.cpu().unique().tolist() == [
        {"product": 8192, "convolution": 16, "attention": 1}[name]
    ]
