"""What triton-ascend adds to the language."""

import math

import pytest
import torch
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al
from triton.language.extra import libdevice as common_libdevice
from triton.language.extra.cann import libdevice
from triton.runtime.libentry import libentry

from support import found

pytestmark = pytest.mark.libraries


def apply(function, x, dtype=None, **constants):
    @triton.jit
    def kernel(x, out, N: tl.constexpr, CONSTANTS: tl.constexpr):
        at = tl.arange(0, N)
        tl.store(out + at, function(tl.load(x + at), **CONSTANTS))

    out = torch.empty(x.shape, dtype=dtype or x.dtype, device="npu")
    kernel[(1,)](x.npu(), out, x.numel(), constants)
    return out.cpu()


def test_slices():
    @triton.jit
    def shuffle(x):
        grid = x.reshape(4, 6)
        with al.scope(core_mode="vector"):
            for row in al.parallel(0, 2, bind_sub_block=True):
                part = al.extract_slice(grid, (row, 1), (1, 3), (1, 2))
                al.compile_hint(part, "dot_pad_only_k")
                part += tl.extra.cann.extension.get_element(grid, (row, 0))
                grid = al.insert_slice(grid, part, (row + 2, 0), (1, 3), (1, 1))
        return grid.reshape(24)

    x = torch.randn(24).bfloat16()
    expected = x.view(4, 6).clone()
    expected[2:, :3] = expected[:2, 1::2] + expected[:2, :1]
    assert torch.equal(apply(shuffle, x), expected.flatten())


def test_a_slice_outside_its_block():
    @triton.jit
    def read(x):
        return al.extract_slice(x, (1,), (3,), (1,))

    @triton.jit
    def write(x):
        return al.insert_slice(x, x, (1,), (3,), (1,))

    x = torch.arange(3.0)
    torch.testing.assert_close(apply(read, x), torch.tensor([1, 2, math.nan]), equal_nan=True)
    assert len(found("kernel_warning")) == 1
    with pytest.raises(RuntimeError, match="insert_slice writes outside its block"):
        apply(write, x)


def test_sort_flip_and_saturation():
    x = torch.randn(37) * 200
    assert torch.equal(apply(al.sort, x, descending=True), x.sort(descending=True).values)
    assert torch.equal(apply(al.flip, x), x.flip(0))

    @triton.jit
    def narrow(x):
        return x.to(tl.int8, overflow_mode="saturate")

    for values in (x, x.int()):
        assert torch.equal(apply(narrow, values, torch.int8), values.clamp(-128, 127).char())


def test_cdiv_and_not_follow_triton_ascend():
    @triton.jit
    def kernel(x, one, THREE: tl.constexpr):
        at = tl.arange(0, tl.cdiv(22, THREE))
        if not one:
            return
        tl.store(x + at, not tl.cdiv(tl.load(x + at) / 2, THREE).to(tl.int64))

    x = torch.arange(-4, 4)
    libentry()(kernel)[(1,)](on_npu := x.npu(), 1, 3)
    assert torch.equal(on_npu.cpu(), ~(x / 6).ceil().long())


def test_dot_takes_hf32():
    @triton.jit
    def square(x):
        return tl.dot(x.reshape(4, 4), x.reshape(4, 4), input_precision="hf32").ravel()

    x = torch.randn(4, 4)
    torch.testing.assert_close(apply(square, x.flatten()), (x @ x).flatten())


POINTS = [-2.5, -0.75, -0.5, 0.25, 0.5, 1.5, 2.5, 4.25]
UNARY = {
    **{
        name: getattr(torch, name)
        for name in (
            *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "erfinv", "exp", "expm1"),
            *("isinf", "isnan", "lgamma", "log10", "log1p", "reciprocal", "relu", "signbit"),
            *("sinh", "tan", "tanh", "trunc"),
        )
    },
    "cyl_bessel_i0": torch.i0,
    "fast_expf": torch.exp,
    "float_as_int": lambda x: x.view(torch.int32),
    "gamma": lambda x: x.clone().apply_(math.gamma),
    "ilogb": lambda x: x.abs().log2().floor(),
    "isfinited": torch.isfinite,
    "nearbyint": torch.round,
    "round": lambda x: torch.tensor([-3.0, -1, -1, 0, 1, 2, 3, 4]),
}


@pytest.mark.parametrize("name", UNARY)
def test_libdevice_with_one_operand(name):
    x = torch.tensor(POINTS)
    expected = UNARY[name](x)
    result = apply(getattr(libdevice, name), x, expected.dtype)
    torch.testing.assert_close(result, expected, equal_nan=True)


@pytest.mark.parametrize(
    "name", ["atan2", "copysign", "fmod", "hypot", "ldexp", "nextafter", "pow", "div_rz"]
)
def test_libdevice_with_two_operands(name):
    function = getattr(libdevice, name)

    @triton.jit
    def with_three(x):
        return function(x, 3)

    x = torch.tensor(POINTS)
    result = apply(with_three, x)
    if name == "div_rz":
        assert (result.double().abs() * 3 <= x.abs()).all()
    expected = getattr(torch, name.removesuffix("_rz"))(x, torch.tensor(3.0))
    torch.testing.assert_close(result, expected, **{"rtol": 0, "atol": 0} if "next" in name else {})


def test_tritons_own_libdevice_means_the_npus():
    x = torch.tensor(POINTS)
    torch.testing.assert_close(apply(common_libdevice.tanh, x), x.tanh())
    with pytest.raises(NotImplementedError, match=r"libdevice\.j0"):
        apply(common_libdevice.j0, x)


def test_what_is_not_simulated_says_so():
    with pytest.raises(NotImplementedError, match="fixpipe"):
        apply(al.fixpipe, torch.ones(2))
    assert len(found("unsimulated")) == 1
