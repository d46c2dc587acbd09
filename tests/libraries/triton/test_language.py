"""Where numpy, Python or Triton's interpreter would differ from a compiled kernel."""

import importlib

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import torchnpu_sim
from support import isolated

pytestmark = pytest.mark.libraries

NOTHING = tl.constexpr(None)
THREE = tl.constexpr(3)


@triton.jit
def _apply(x, out, FUNCTION: tl.constexpr, N: tl.constexpr):
    result = FUNCTION(tl.load(x + tl.arange(0, N)))
    tl.store(out + tl.arange(0, N), result)


def apply(function, values, dtype=torch.int32, out=None, **options):
    x = torch.tensor(values, dtype=dtype, device="npu")
    result = torch.empty_like(x, dtype=out)
    _apply[(1,)](x, result, triton.jit(function), len(values), **options)
    return result.tolist()


def warnings():
    report = torchnpu_sim.report(clear=True)
    return " ".join(each.detail for each in report.findings if each.kind == "kernel_warning")


def test_a_block_is_no_condition():
    def branch(x):
        if x > 100:
            x += 1
        return x

    def loop(x):
        while x > 100:
            x -= 1
        return x

    def choose(x):
        return x if x > 100 else -x

    for function in (branch, loop, choose):
        with pytest.raises(ValueError, match="A condition must be one value"):
            apply(function, [1, 2])
    assert apply(branch, [101]) == [102]


def test_a_choice_at_run_time_is_a_tensor():
    def halve(x):
        return (-7 if tl.max(x) > 0 else 7) // 2  # toward zero

    assert apply(halve, [1]) == [-3]


def test_constants_are_the_same_wrapped_or_bare():
    def offset(x):
        STEP: tl.constexpr = 2
        return x + STEP.value if NOTHING is None else x

    assert apply(offset, [1]) == [3]


def test_assert_checks_every_lane_and_needs_debug():
    def check(x):
        assert x > 0, "not positive"
        return x * 2147483647  # wraps, with debug too

    assert apply(check, [0]) == [0]
    assert apply(check, [1, 2], debug=True) == [2147483647, -2]
    with pytest.raises(AssertionError, match="not positive"):
        apply(check, [1, 0], debug=True)


def test_a_kernel_is_the_one_that_was_imported(tmp_path, monkeypatch):
    source = "import triton\n@triton.jit\ndef scale(x):\n    return x * {}\n"
    (tmp_path / "edited_kernel.py").write_text(source.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    scale = importlib.import_module("edited_kernel").scale
    (tmp_path / "edited_kernel.py").write_text(source.format(100))
    x = torch.ones(1, device="npu")
    _apply[(1,)](x, x, scale, 1)
    assert x.item() == 2


def test_only_a_matrix_has_a_transpose():
    def cube(x):
        return x.reshape(2, 2, 2).T.reshape(8)

    with pytest.raises(ValueError, match="permute dims"):
        apply(cube, list(range(8)))


def test_unsigned_integers_invert():
    def invert(x):
        return ~x

    assert apply(invert, [0, 5, 255], torch.uint8) == [255, 250, 0]


@pytest.mark.parametrize(("dtype", "bits"), [(torch.int32, 32), (torch.int64, 64)])
def test_umulhi_takes_its_operands_as_unsigned(dtype, bits):
    def high(x):
        return tl.umulhi(x, x * 0 + 1000)

    values = [3, -1, -(2 ** (bits - 1))]
    assert apply(high, values, dtype) == [value % 2**bits * 1000 >> bits for value in values]


def test_comparisons_add_as_one_bit_and_loaded_booleans_as_bytes():
    def compared(x):
        return ((x > 0) + (x > 1)).to(tl.int32) * 10 + ((x > 0) - (x > 1))

    def loaded(x):
        return x + x - ~x

    assert apply(compared, [0, 1, 2]) == [0, 11, 0]
    assert apply(loaded, [True, False], torch.bool, torch.int32) == [2, -1]


def test_a_sum_keeps_its_dtype_and_warns_of_overflow():
    def total(x):
        return tl.sum(x)

    def count(x):
        return (x > 0).sum()

    assert apply(total, [100, 27], torch.int8, torch.int32)[0] == 127
    assert apply(total, [True] * 3, torch.bool, torch.int32)[0] == 3
    assert not warnings()
    assert apply(total, [100, 28], torch.int8, torch.int32)[0] == -128
    assert "tl.sum overflows int8" in warnings()
    assert apply(count, [1, 2, 0])[0] == 2
    assert "tl.sum overflows int1," in warnings()


def test_max_with_indices_ignores_propagate_nan():
    def both(x):
        value, index = tl.max(x, 0, True, propagate_nan=True)
        return value + index

    assert apply(both, [1, 5], torch.bfloat16) == [6, 6]


def test_clamp_drops_nan_unless_asked():
    def drop(x):
        return tl.clamp(x, 0.0, 2.0)

    def keep(x):
        return tl.clamp(x, 0.0, 2.0, tl.PropagateNan.ALL)

    assert apply(drop, [torch.nan, 3], torch.bfloat16) == [0, 2]
    np.testing.assert_equal(apply(keep, [torch.nan, 3], torch.bfloat16), [torch.nan, 2])


def test_the_builtin_min_may_keep_nan():
    def smaller(x):
        return min(x, 2.0, propagate_nan=tl.PropagateNan.ALL)

    np.testing.assert_equal(apply(smaller, [torch.nan, 3], torch.float32), [torch.nan, 2])


def test_a_division_takes_keywords_and_mixed_dtypes():
    def third(x):
        return tl.div_rn(y=tl.full((1,), 3, tl.float32), x=x)

    assert apply(third, [1], torch.bfloat16, torch.float32) == [torch.tensor(1 / 3).item()]


def test_a_histogram_counts_in_int32_and_only_its_bins():
    def first_bin(x):
        return tl.sum(tl.histogram(x, 1, x != 7))

    assert apply(first_bin, [0] * 300 + [7], torch.int8, torch.int32)[0] == 300
    assert not warnings()
    assert apply(first_bin, [0, 1, -1])[0] == 1
    assert "outside its bins" in warnings()


def test_a_stray_gather_gives_poison():
    def gather(x):
        return tl.gather(x, x.to(tl.int32), 0)

    values = apply(gather, [1, -1, 3], torch.float16)
    np.testing.assert_equal(values, [-1, torch.nan, torch.nan])
    assert "tl.gather reads outside" in warnings()
    assert apply(gather, [1, 0]) == [0, 1]
    assert "int32 for tl.gather" in warnings()


def test_allow_tf32_is_a_warning():
    def square(x):
        return tl.dot(x[None, :], x[:, None], allow_tf32=True).reshape(1)

    assert apply(square, [3], torch.float32) == [9]
    assert "allow_tf32" in warnings()


def test_a_pointer_to_pointers_steps_by_eight_bytes():
    @triton.jit
    def mark(table):
        pointers = table.to(tl.pointer_type(tl.pointer_type(tl.int16)))
        tl.store(tl.load(pointers + 1), 7)

    x = torch.zeros(2, dtype=torch.int16, device="npu")
    mark[(1,)](torch.tensor([each.data_ptr() for each in x], device="npu"))
    assert x.tolist() == [0, 7]


def test_printing_bits_leaves_numpy_alone(capsys):
    def show(x):
        tl.device_print("x", x, hex=True)
        return x

    apply(show, [1], torch.bfloat16)
    assert capsys.readouterr().out == "(0, 0, 0) x: [0x3f80]\n"
    assert str(np.array([10])) == "[10]"


def test_a_scalar_that_is_too_large_is_named():
    @triton.jit
    def store(x, seed):
        tl.store(x, seed)

    with pytest.raises(OverflowError, match="'seed' is 18446744073709551616"):
        store[(1,)](torch.zeros(1, device="npu"), 2**64)


@isolated(TORCHNPU_SIM_SANITIZE="1")
def test_padding_that_nobody_cares_for_is_poison_under_the_sanitizer():
    @triton.jit
    def pad(x, CARE: tl.constexpr):
        at = tl.arange(0, 2)
        tl.store(x + at, tl.load(x + at, at < 1, care_padding=CARE))

    x = torch.ones(2, device="npu")
    pad[(1,)](x, False)
    assert x.isnan().tolist() == [False, True]
    pad[(1,)](x, True)
    assert x.tolist() == [1, 0]


def test_a_constant_parameter_may_be_added_to():
    @triton.jit
    def add(total, x):
        total += x
        return total.to(tl.float32)

    def shift(x):
        return add(THREE, x)

    assert apply(shift, [1, 2]) == [4, 5]


def test_only_a_constant_step_counts_down():
    def constant(x):
        for index in range(3, 0, -1):
            x += index
        return x

    def variable(x):
        for index in range(3, 0, -tl.max(x)):
            x += index
        return x

    assert (apply(constant, [1]), warnings()) == ([7], "")
    assert apply(variable, [1]) == [1]
    assert "only with a constexpr step" in warnings()


@pytest.mark.filterwarnings("error")
def test_the_maximum_of_nans_is_quiet():
    def extremes(x):
        return tl.max(x) + tl.min(x)

    assert np.isnan(apply(extremes, [torch.nan] * 2, torch.float16)).all()


def test_only_a_specialized_one_is_a_constant():
    def negate(x, count):
        tl.store(x, not count)

    x = torch.ones(2, dtype=torch.int32, device="npu")
    triton.jit(negate)[(1,)](x, 1)

    @triton.jit(do_not_specialize=["count"])
    def general(x, count):
        tl.store(x + 1, not count)

    general[(1,)](x, 1)
    assert x.tolist() == [0, ~1]


def test_an_address_for_a_pointer_and_a_swap_of_bytes():
    @triton.jit
    def swap(x: tl.pointer_type(tl.int8)):
        tl.store(x + 1, tl.atomic_cas(x, tl.full((), 3, tl.int8), tl.full((), 5, tl.int8)))

    x = torch.tensor([3, 0], dtype=torch.int8, device="npu")
    swap[(1,)](x.data_ptr())
    assert x.tolist() == [5, 3]
