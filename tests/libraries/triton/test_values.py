"""Kernels give what torch gives on the CPU."""

import pytest
import torch
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st
from triton.tools.tensor_descriptor import TensorDescriptor

from support import assert_bit_equal

pytestmark = pytest.mark.libraries

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
SCALE = tl.constexpr(3)
exp = tl.exp


def apply(function, *inputs, dtype=None, shape=None):
    """Runs a device function on whole matrices."""
    out = torch.empty(shape or inputs[0].shape, dtype=dtype or inputs[0].dtype, device="npu")
    operands = tuple(each.npu() for each in inputs)
    _apply[(1,)](out, operands, function, *inputs[0].shape, out.numel())
    return out.cpu()


@triton.jit
def _apply(out, inputs, FUNCTION: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]
    result = FUNCTION(*[tl.load(each + at) for each in inputs])
    tl.store(out + tl.arange(0, K), tl.reshape(result, (K,)))


@triton.jit
def multiply_add(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, tl.load(x + at, inside) * tl.load(y + at, inside) + 3, inside)


@settings(max_examples=40)
@given(
    st.integers(0, 300),
    st.integers(1, 130),
    st.sampled_from([*FLOATS, torch.int8, torch.int32, torch.int64]),
)
def test_any_length_block_size_and_dtype(count, size, dtype):
    x, y = (torch.randn(2, count) * 9).to(dtype)
    out = torch.empty(count, dtype=dtype, device="npu")
    multiply_add[lambda meta: [triton.cdiv(count, meta["BLOCK"])]](
        x.npu(), y.npu(), out, count, BLOCK=size, num_warps=4
    )
    assert_bit_equal(out, x * y + 3)


@pytest.mark.parametrize("dtype", FLOATS)
def test_dot_accumulates_in_float32(dtype):
    @triton.jit
    def product(a, b):
        return tl.dot(a, b.T)

    a, b = torch.randn(2, 16, 48).to(dtype)
    result = apply(product, a, b, dtype=torch.float32, shape=(16, 16))
    torch.testing.assert_close(result, a.float() @ b.float().T)


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax_and_a_function_bound_to_a_global(dtype):
    @triton.jit
    def softmax(x):
        powers = exp(x - x.max(1, keep_dims=True))
        return powers / tl.sum(powers, 1)[:, None]

    x = torch.randn(3, 50).to(dtype)
    torch.testing.assert_close(apply(softmax, x), x.softmax(1))


@pytest.mark.parametrize("dtype", FLOATS)
def test_mathematics_takes_halves(dtype):
    @triton.jit
    def formula(x):
        return tl.erf(x.sqrt())

    x = torch.rand(4, 9).to(dtype)
    torch.testing.assert_close(apply(formula, x), x.sqrt().erf())


def test_a_long_sum_of_bfloat16_does_not_stall():
    @triton.jit
    def total(x):
        return tl.sum(x, 1)

    assert apply(total, torch.ones(1, 1024, dtype=torch.bfloat16), shape=(1,)).item() == 1024


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        (tl.bfloat16, torch.bfloat16),
        (tl.float16, torch.float16),
        (tl.float8e4nv, torch.float8_e4m3fn),
        (tl.float8e5, torch.float8_e5m2),
    ],
)
def test_casts_round_to_nearest_even(kind, dtype):
    @triton.jit
    def there_and_back(x):
        return x.to(kind).to(tl.float32)

    ties = torch.tensor([1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1.0625, 1.125, 1.999999, 1e-7, 0])
    x = torch.cat([torch.randn(200) * 20, ties])[None]
    assert_bit_equal(apply(there_and_back, x).npu(), x.to(dtype).float())


def test_a_cast_may_round_toward_zero():
    @triton.jit
    def truncate(x):
        return x.to(tl.bfloat16, fp_downcast_rounding="rtz").to(tl.float32)

    x = torch.randn(1, 200)
    assert torch.equal(apply(truncate, x), (x.view(torch.int32) & -65536).view(torch.float32))


def test_reductions_and_scans():
    @triton.jit
    def larger(a, b):
        return max(a, b)

    @triton.jit
    def mixture(x):
        running = tl.associative_scan(x, -1, larger) + tl.cumsum(x, 0, reverse=True)
        return running + (tl.argmax(x, 1) + x.reduce(-1, larger))[:, None] + tl.sort(x)

    x = torch.randn(2, 8)
    running = x.cummax(1).values + x.flip(0).cumsum(0).flip(0)
    expected = running + (x.argmax(1) + x.amax(1))[:, None] + x.sort().values
    torch.testing.assert_close(apply(mixture, x), expected)


def test_max_skips_nan_unless_asked():
    @triton.jit
    def both(x):
        return tl.join(tl.max(tl.maximum(x, 0.0), 1), tl.max(x, 1, propagate_nan=True))

    result = apply(both, torch.tensor([[1.0, torch.nan], [2.0, 3.0]]))
    torch.testing.assert_close(result, torch.tensor([[1.0, torch.nan], [3.0, 3.0]]), equal_nan=True)


def test_boolean_operators_work_lane_by_lane():
    @triton.jit
    def select(x):
        return tl.where((x > -1 and x < 1) or not (x < 2), x, 0)

    x = torch.randn(4, 30) * 2
    assert torch.equal(apply(select, x), x * ((x.abs() < 1) | (x >= 2)))


def test_scalars_are_tensors_as_in_a_compiled_kernel():
    @triton.jit
    def kernel(out, scale, flag, big, wide: tl.int64, nothing, STEP: tl.constexpr = 2):
        total, count = 0.0, 0
        for index in range(7, 0, -STEP):
            total += index.to(tl.float32) * scale.to(tl.float16)
            count += (-index) // 2  # toward zero
        tl.store(out, total)
        tl.store(out + 1, (SCALE * count).to(tl.float32))
        tl.store(out + 2, big - (1 << 31), flag & (scale > 0))
        if nothing is None:
            tl.store(out + 3, (wide << 40) >> 39)

    out = torch.zeros(4, device="npu")
    kernel[(1,)](out, 0.5, True, 2**31 + 5, 3, None)
    assert out.tolist() == [8, -18, 5, 6]


def test_block_pointers_and_descriptors():
    @triton.jit
    def kernel(x, out, M, N):
        start = tl.program_id(0) * 4
        window = tl.make_block_ptr(x, (M, N), (N, 1), (start, 0), (4, 16), (1, 0))
        tile = tl.load(window, boundary_check=(0, 1), padding_option="zero")
        out.store([start, 0], tile * 2)

    x = torch.randn(6, 8).bfloat16()
    out = torch.empty_like(x, device="npu")
    kernel[(2,)](x.npu(), TensorDescriptor.from_tensor(out, [4, 16]), 6, 8)
    assert_bit_equal(out, x * 2)


def test_random_numbers_are_uniform_and_seeded():
    @triton.jit
    def draw(out, seed):
        at = tl.arange(0, 4096)
        tl.store(out + at, tl.rand(seed, at))

    out = torch.empty(3, 4096, device="npu")
    for row, seed in zip(out, (1, 1, 2), strict=True):
        draw[(1,)](row, seed)
    first, again, other = out.cpu()
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert (first.sort().values - torch.linspace(0, 1, 4096)).abs().max() < 0.03


def test_an_error_shows_the_kernels_line_and_leaves_triton_usable():
    @triton.jit
    def broken(x):
        return tl.reshape(x, (5,))

    with pytest.raises(ValueError, match="number of elements") as error:
        apply(broken, torch.ones(2, 2))
    assert "tl.reshape(x, (5,))" in [
        str(entry.statement).strip().removeprefix("return ") for entry in error.traceback
    ]
    with pytest.raises(ValueError, match="power of 2"):
        tl.block_type(tl.int32, [3])
    assert "interpreter_semantic" not in globals()
