"""Where a chip's kernels take or give what torch's do not."""

import itertools

import pytest
import torch
from torch.nn import functional as F

from support import assert_bit_equal, isolated
from torchnpu_sim import use_chip

FLOATS = torch.float16, torch.bfloat16, torch.float32
MIXES = [pair for pair in itertools.product(FLOATS, repeat=2) if pair[0] != pair[1]]


def r(*sizes, dtype=torch.float32):
    return torch.randn(sizes).to(dtype).npu()


def permuted():
    return r(2, 4, 4, 3).permute(0, 3, 1, 2)


def eager_and_compiled(function, *args):
    torch.compiler.reset()
    eager, compiled = function(*args), torch.compile(function, fullgraph=True)(*args)
    torch.testing.assert_close(compiled, eager, check_stride=True)
    return eager


CONTIGUOUS = {
    "add": lambda x: x + x,
    "avg_pool": lambda x: F.avg_pool2d(x, 2),
    "batch_norm": lambda x: F.batch_norm(x, None, None, training=True),
    "flip": lambda x: x.flip(1),
    "group_norm": lambda x: F.group_norm(x, 3),
    "interpolate": lambda x: F.interpolate(x, scale_factor=2),
    "inverse": torch.inverse,
    "max_pool": lambda x: F.max_pool2d(x, 2),
    "pad": lambda x: F.pad(x, [1] * 4),
    "relu": torch.relu,
    "sort": lambda x: x.sort().values,
    "where": lambda x: torch.where(x > 0, x, 0),
}
AS_THE_OPERAND = {
    "cat": lambda x: torch.cat([x]),
    "clone": torch.clone,
    "gelu": F.gelu,  # op-plugin has only gelu.out, so torch allocates the result
    "in place": lambda x: x.mul_(2),
    "ones_like": torch.ones_like,
    "to": lambda x: x.half(),
    "zeros_like": torch.zeros_like,
}


@pytest.mark.parametrize("name", CONTIGUOUS)
def test_results_are_contiguous(name):
    x = permuted()
    result = CONTIGUOUS[name](x)
    assert result.is_contiguous()
    torch.testing.assert_close(result.cpu(), CONTIGUOUS[name](x.cpu()))


@pytest.mark.parametrize("name", AS_THE_OPERAND)
def test_some_results_keep_their_operands_strides(name):
    x = permuted()
    assert AS_THE_OPERAND[name](x).stride() == x.stride()


def test_a_view_that_only_the_cpu_allows_fails_and_the_reverse():
    doubled = r(2, 3, 4).transpose(1, 2) * 2
    assert doubled.view(2, 12).shape == (2, 12)
    with pytest.raises(RuntimeError, match="view size is not compatible"):
        doubled.transpose(1, 2).view(2, 12)


class Reshaping(torch.nn.Module):
    def forward(self, x):
        there_and_back = (x.transpose(1, 2) * 2).transpose(1, 2).reshape(x.shape[0], -1)
        written = x.clone()
        written.transpose(0, 2).sin_()
        return there_and_back + (x.transpose(1, 2) * 2).view(-1, 12) + written.view(-1, 12)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_graphs_know_the_strides(dynamic):
    x = r(5, 3, 4).requires_grad_()
    torch.compiler.reset()
    results = torch.compile(Reshaping(), fullgraph=True, dynamic=dynamic)(x), Reshaping()(x)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in results))


def test_exported_graphs_know_the_strides():
    x = r(5, 3, 4)
    program = torch.export.export(Reshaping(), (x,)).run_decompositions()
    torch.testing.assert_close(program.module()(x), Reshaping()(x))


@pytest.mark.parametrize("make", [torch.clone, torch.empty_like, torch.zeros_like, torch.ones_like])
def test_channels_last_is_ignored_by_some(make):
    for x in r(2, 3, 4, 4), permuted():
        assert make(x, memory_format=torch.channels_last).is_contiguous()


PRODUCTS = {
    "mm": (torch.mm, (2, 4), (4, 3)),
    "bmm": (torch.bmm, (2, 2, 4), (2, 4, 3)),
    "matrix @ batch": (torch.matmul, (2, 4), (5, 4, 3)),
    "matrix @ vector": (torch.matmul, (2, 4), (4,)),
    "linear": (F.linear, (5, 2, 4), (3, 4)),
    "addmm": (torch.addmm, (3,), (2, 4), (4, 3)),
    "baddbmm": (torch.baddbmm, (3,), (2, 2, 4), (2, 4, 3)),
}


@pytest.mark.parametrize(("first", "others"), MIXES, ids=str)
@pytest.mark.parametrize("name", PRODUCTS)
def test_mixed_products_are_computed_in_float32_and_have_the_first_dtype(name, first, others):
    product, shape, *shapes = PRODUCTS[name]
    operands = [r(*shape, dtype=first), *(r(*each, dtype=others) for each in shapes)]
    wide = [each.cpu().float().requires_grad_() for each in operands]
    result, expected = product(*(each.requires_grad_() for each in operands)), product(*wide)
    torch.testing.assert_close(result.cpu(), expected.to(first))
    result.sum().backward()
    expected.sum().backward()
    for operand, twin in zip(operands, wide, strict=True):
        torch.testing.assert_close(operand.grad.cpu().float(), twin.grad, rtol=0.02, atol=0.02)


@pytest.mark.parametrize("other", [torch.float64, torch.int32], ids=str)
def test_other_dtypes_do_not_mix(other):
    with pytest.raises(RuntimeError):
        r(2, 4) @ torch.ones(4, 3, dtype=other).npu()


def test_addmv_promotes():
    operands = r(2, dtype=torch.float16), r(2, 3), r(3)
    assert_bit_equal(
        torch.addmv(*operands), torch.addmv(*(each.cpu().float() for each in operands))
    )


def test_alpha_is_not_rounded():
    pairs = [[torch.randn(size).bfloat16() for size in (100, 7)] for _ in range(2)]
    expected = [a.float().add(b.float(), alpha=0.3).bfloat16() for a, b in zip(*pairs, strict=True)]
    left, right = ([each.npu() for each in side] for side in pairs)
    assert_bit_equal(left[0].add(right[0], alpha=0.3), expected[0])
    sums = torch._foreach_add(left, right, alpha=0.3)
    torch._foreach_add_(left, right, alpha=0.3)
    for result, exact in zip([*sums, *left], expected * 2, strict=True):
        assert_bit_equal(result, exact)


def test_the_gradient_of_renorm_is_not_refused_for_torchs_float64():
    x = torch.randn(4, 8, requires_grad=True)
    grads = (torch.autograd.grad(each.renorm(2, 0, 1).sum(), x) for each in (x.npu(), x))
    torch.testing.assert_close(*grads)


def test_renorm_may_count_the_elements_that_are_not_zero():
    x = torch.tensor([[1.0, 0, 0], [2, 4, 6]]).npu()
    expected = torch.tensor([[1.0, 0, 0], [1, 2, 3]])
    torch.testing.assert_close(x.renorm(0, 0, 1.5).cpu(), expected)
    torch.testing.assert_close(x.t().renorm_(0, 1, 1.5).cpu(), expected.t())


def test_batch_norm_returns_its_running_statistics_outside_training():
    mean, variance = r(3), r(3).abs()
    _, *statistics = torch.native_batch_norm(r(2, 3), None, None, mean, variance, False, 0.1, 1e-5)
    torch.testing.assert_close(statistics, [mean, (variance + 1e-5).rsqrt()])


def test_a_batch_of_one_broadcasts():
    left, right = r(1, 2, 4), r(5, 4, 3, dtype=torch.float16)
    result = eager_and_compiled(torch.bmm, left, right)
    torch.testing.assert_close(result.cpu(), left.cpu() @ right.cpu().float())
    with pytest.raises(RuntimeError, match="batch2"):
        torch.bmm(r(2, 2, 4), r(5, 4, 3))


@pytest.mark.parametrize("pixels", [(), (2, 2)])
def test_class_targets_may_be_int32(pixels):
    scores, target = torch.randn(4, 3, *pixels, requires_grad=True), torch.randint(3, (4, *pixels))
    on_npu = scores.detach().npu().requires_grad_()
    losses = F.cross_entropy(on_npu, target.int().npu()), F.cross_entropy(scores, target)
    grads = [torch.autograd.grad(*pair) for pair in zip(losses, (on_npu, scores), strict=True)]
    torch.testing.assert_close(*losses, check_device=False)
    torch.testing.assert_close(*grads, check_device=False)
    with pytest.raises(RuntimeError):
        F.cross_entropy(on_npu, target.short().npu())


@pytest.mark.parametrize(
    "select",
    [
        torch.take,
        lambda x, index: x.index_fill(0, index, 7),
        lambda x, index: x.index_copy(0, index, x[:2]),
        lambda x, index: x.put(index, x[:2]),
    ],
)
def test_indices_may_be_int32(select):
    x, index = torch.randn(4), torch.tensor([3, 1])
    assert_bit_equal(select(x.npu(), index.int().npu()), select(x, index))


def test_one_hot_keeps_int32():
    classes = torch.tensor([2, 0])
    assert_bit_equal(F.one_hot(classes.int().npu(), 3), F.one_hot(classes, 3).int())
    with pytest.raises(RuntimeError):
        F.one_hot(classes.short().npu(), 3)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_from_half_to_float(name):
    x = r(3, 5, dtype=torch.float16).requires_grad_()
    wide = x.detach().cpu().float().requires_grad_()
    result, expected = getattr(torch, f"_{name}")(x, 1, True), getattr(torch, name)(wide, 1)
    assert_bit_equal(result, expected)
    result[:, 0].sum().backward()
    expected[:, 0].sum().backward()
    assert_bit_equal(x.grad, wide.grad.half())


@pytest.mark.parametrize("shift", [torch.fft.fftshift, torch.fft.ifftshift])
def test_complex64_is_shifted_although_it_cannot_be_rolled(shift):
    x = torch.randn(3, 4, dtype=torch.complex64)
    assert_bit_equal(shift(x.npu()), shift(x))
    with pytest.raises(RuntimeError, match="complex64 is not supported"):
        x.npu().roll(1)
    with pytest.raises(RuntimeError, match="complex128 is not supported"):
        shift(x.to(torch.complex128).npu())


def test_a_copy_of_float64_is_not_demoted():
    x = torch.ones(2, dtype=torch.float64).npu()
    copy = eager_and_compiled(lambda x: x.to(torch.float64, copy=True), x)
    assert copy.dtype == torch.float64


def test_integers_and_bools_in_arithmetic():
    assert torch.tensor([1, 2, 4]).npu().mean().tolist() == 2
    mask = torch.tensor([True, False]).npu()
    assert ((mask - 2).tolist(), (mask - 0.5).tolist()) == ([-1, -2], [0.5, -0.5])


def test_complex_numbers_have_a_sign_and_runs():
    x = torch.tensor([3 + 4j, 3 + 4j, 0, 2j])
    assert_bit_equal(x.npu().sign(), x.sgn())
    values, inverse, counts = x.npu().unique_consecutive(return_inverse=True, return_counts=True)
    assert values.tolist() == [3 + 4j, 0, 2j]
    assert (inverse.tolist(), counts.tolist()) == ([0, 0, 1, 2], [2, 1, 1])


POOLS = {
    "max_pool2d": lambda x: F.max_pool2d(x[0], 2, return_indices=True),
    "max_pool3d": lambda x: F.max_pool3d(x, 2, return_indices=True),
    "adaptive_max_pool2d": lambda x: F.adaptive_max_pool2d(x[0], 2, return_indices=True),
    "adaptive_max_pool3d": lambda x: F.adaptive_max_pool3d(x, 2, return_indices=True),
}


@pytest.mark.parametrize(
    ("chip", "compatible", "narrow"),
    [
        ("Ascend910B2", "0", {"max_pool3d", "adaptive_max_pool3d"}),
        ("Ascend910B2", "1", {"max_pool2d", "max_pool3d", "adaptive_max_pool3d"}),
        ("Ascend950", "0", {"max_pool2d", "max_pool3d"}),
        ("ideal", "0", set()),
    ],
)
@isolated()
def test_the_dtype_of_pooling_indices(chip, compatible, narrow):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCHNPU_SIM_CHIP", chip)
        patch.setenv("TORCH_NPU_USE_COMPATIBLE_IMPL", compatible)
        x = torch.randn(1, 2, 4, 4, 4, requires_grad=True)
        for name, pool in POOLS.items():
            (values, indices), (expected, where) = pool(x.npu()), pool(x)
            assert_bit_equal(indices, where.int() if name in narrow else where)
            grads = (torch.autograd.grad(each.square().sum(), x) for each in (values, expected))
            torch.testing.assert_close(*grads)


def test_int32_indices_unpool_in_a_graph_too():
    def there_and_back(x):
        values, indices = F.max_pool3d(x, 2, return_indices=True)
        return F.max_unpool3d(values, indices, 2), indices.long()

    x = r(1, 2, 4, 4, 4)
    results = eager_and_compiled(there_and_back, x)
    torch.testing.assert_close(results, there_and_back(x.cpu()), check_device=False)


NORMS = {
    "layer": lambda x, w: torch.native_layer_norm(x, [4], w, w, 1e-5),
    "batch": lambda x, w: torch.native_batch_norm(x, w, w, None, None, True, 0.1, 1e-5),
}


@pytest.mark.parametrize("weight_dtype", [None, torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("name", NORMS)
def test_statistics_are_float32(name, weight_dtype):
    operands = [r(6, 4, dtype=torch.float16), weight_dtype and r(4, dtype=weight_dtype)]
    operands = [each if each is None else each.requires_grad_() for each in operands]
    wide = [
        each if each is None else each.detach().cpu().float().requires_grad_() for each in operands
    ]
    (result, *statistics), (expected, *exact) = NORMS[name](*operands), NORMS[name](*wide)
    torch.testing.assert_close(result.cpu(), expected.half())
    torch.testing.assert_close(statistics, exact, check_device=False)
    result[0].sum().backward()
    expected[0].sum().backward()
    for operand, twin in zip(operands, wide, strict=True):
        if operand is not None:
            torch.testing.assert_close(operand.grad.cpu().float(), twin.grad, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("shape", [(4000, 3), (8, 3, 501), (4000, 3, 1, 1)])
@pytest.mark.parametrize("is_contiguous", [True, False])
@pytest.mark.parametrize("training", [True, False])
def test_batch_norm_sums_its_gradients_in_float32(shape, is_contiguous, training):
    x, upstream = (torch.rand(shape).bfloat16() for _ in range(2))
    if not is_contiguous:
        upstream = upstream.transpose(0, 1).contiguous().transpose(0, 1)

    def gradients(move):
        norm = torch.nn.BatchNorm1d(3).train(training).to(move(torch.ones(1)).device)
        parameters = [move(x).requires_grad_(), norm.weight, norm.bias]
        statistics = norm.running_mean, norm.running_var
        result = F.batch_norm(parameters[0], *statistics, *parameters[1:], training)
        return torch.autograd.grad(result, parameters, move(upstream))

    (of_input, *sums), (exact, *exact_sums) = map(gradients, (torch.Tensor.npu, torch.Tensor.float))
    torch.testing.assert_close(of_input.cpu(), exact.bfloat16(), atol=1e-4, rtol=2**-7)
    torch.testing.assert_close(sums, exact_sums, check_device=False, atol=1e-3, rtol=1e-5)


def test_16_bit_running_statistics_are_updated():
    x, norms = torch.randn(6, 4).half(), [torch.nn.BatchNorm1d(4) for _ in range(2)]
    norms[0].half().npu()(x.npu())
    norms[1](x.float())
    assert_bit_equal(norms[0].running_var, norms[1].running_var.half())


def test_argmin_of_everything_has_no_dimension_to_keep():
    x = r(2, 3)
    assert_bit_equal(eager_and_compiled(lambda x: x.argmin(keepdim=True), x), x.cpu().argmin())
    assert x.argmin(1, keepdim=True).shape == (2, 1)


@pytest.mark.parametrize("dim", [None, -1, (0, 1)])
@pytest.mark.parametrize("shift", [torch.fft.fftshift, torch.fft.ifftshift])
def test_complex_shifts_have_gradients_and_compile(shift, dim):
    x, weights = torch.randn(2, 3, 5, dtype=torch.complex64)
    on_npu = x.npu().requires_grad_()
    result = eager_and_compiled(lambda x: shift(x, dim), on_npu)
    assert_bit_equal(result, shift(x, dim))
    expected = torch.autograd.grad(shift(x.requires_grad_(), dim), x, weights)[0]
    assert_bit_equal(torch.autograd.grad(shift(on_npu, dim), on_npu, weights.npu())[0], expected)


def test_an_integer_mean_compiles():
    x = torch.tensor([[1, 2], [4, 8]], dtype=torch.int32, device="npu")
    means = eager_and_compiled(lambda x: (x.mean(), x.mean(1), x.mean(dtype=torch.float32)), x)
    assert [each.tolist() for each in means] == [3, [1, 6], 3.75]


def test_a_traced_foreach_operator_keeps_the_strides_that_it_writes():
    def doubled(x):
        y = x.clone()
        torch._foreach_mul_([y], 2.0)
        return y.t().view(-1)

    x = r(3, 4)
    assert torch.equal(eager_and_compiled(doubled, x.t()), 2 * x.view(-1))


@use_chip("ideal")
def test_the_ideal_chip_takes_and_gives_what_the_cpu_does():
    x = permuted()
    assert (x * 2).stride() == x.stride()
    assert x.contiguous().clone(memory_format=torch.channels_last).stride() == x.stride()
    assert x.argmin(keepdim=True).dim() == 4
    assert torch.native_layer_norm(x.half(), [4], None, None, 1e-5)[1].dtype == torch.float16
    assert torch.native_dropout(x, 0.5, True)[1].dtype == torch.bool
    with pytest.raises(RuntimeError, match="same dtype"):
        r(2, 4) @ r(4, 3, dtype=torch.float16)
