"""torch_npu.testing, with which op-plugin's tests are written."""

import contextlib
import random
import unittest
from collections import OrderedDict
from math import inf, nan

import numpy as np
import pytest
import torch

import torchnpu_sim
from support import isolated, run_isolated
from support.launcher import CLEAN, stand_in


def npu(values, dtype=None):
    return torch.tensor(values, dtype=dtype).npu()


def check(assertion, cases):
    """Each case is the expected verdict, the two values, and perhaps a dict of keywords."""
    for verdict, x, y, *keywords in cases:
        try:
            assertion(x, y, **dict(*keywords))
        except AssertionError:
            assert not verdict, (x, y)
        else:
            assert verdict, (x, y)
    assert torchnpu_sim.report().findings == ()


@isolated(**CLEAN)
def test_assert_rtol_equal():
    ones = np.ones(10_000, np.float32)
    one_off, two_off = (ones + (np.arange(10_000) < count) for count in (1, 2))
    cases = [
        (True, ones, one_off),  # a share of 1e-4 may miss
        (False, ones, two_off),
        (True, npu([1e6]), torch.tensor([1e6 + 10])),  # only the absolute error is too large
        (True, npu([1e-6]), npu([5e-5])),  # only the relative one
        (True, npu([1e6, 1e-6]), npu([1e6, 1e-6])),
        (False, npu([1e6, 1e-6]), npu([1e6 + 10, 5e-5])),  # the two are counted apart
        (False, npu([1.0]), npu([1.0005])),
        (True, npu([1.0]), npu([1.0005]), {"prec": 1e-3}),
        (True, npu([1.0], torch.half), npu([1.001], torch.half)),
        (False, npu([1.0], torch.half), npu([1.002], torch.half)),
        (False, npu([1.0], torch.bfloat16), npu([1.01], torch.bfloat16)),
        (True, npu([1.0], torch.bfloat16), npu([1.01], torch.bfloat16), {"prec16": 0.01}),
        (True, npu([1.0], torch.float64), npu([1.0], torch.float64)),
        (True, npu([nan, 1]), npu([nan, 1])),
        (False, npu([nan, 1]), npu([1, nan])),
        (False, npu([inf]), npu([inf])),
        (True, npu([True]), npu([True])),
        (False, npu([True]), npu([False])),
        (False, npu([0], torch.uint8), npu([1], torch.uint8)),
        (False, npu([1.0]), npu([[1.0]])),
        (False, npu([1]), npu([1.0])),
        (True, npu([1]), npu([1.0]), {"auto_trans_dtype": True}),
        (False, npu([1j]), npu([1j])),
        (False, np.ones(1, np.uint32), np.ones(1, np.uint32)),
        (False, npu([1.0]), np.ones(1, np.float32)),
        (True, npu([1.0, 2.0]), [1, 2]),
        (True, 1.0, 1.00001),
        (True, [npu([1]), (2, 3)], [npu([1]), (2,)]),
        (False, [npu([1]), (2, 3)], [npu([1]), (2, 4)]),
        (False, "a", "a"),
    ]
    check(stand_in("testing.testcase").TestCase().assertRtolEqual, cases)


@isolated(**CLEAN)
def test_assert_equal():
    cases = [
        (True, npu([1.0]), torch.tensor([1.000005], dtype=torch.float64)),
        (False, npu([1e6]), npu([1e6 + 1])),
        (True, npu([1e6]), npu([1e6 + 1]), {"prec": 1}),
        (True, npu([1]), npu([1.0])),
        (False, npu([1]), npu([1.0]), {"exact_dtype": True}),
        (False, npu([2**60]), npu([2**60 + 1])),
        (False, npu([1.0]), npu([[1.0]])),
        (True, npu([nan, 1]), npu([nan, 1])),
        (False, npu([nan]), npu([1.0])),
        (False, npu([inf]), npu([inf])),
        (True, npu([inf]), npu([inf]), {"allow_inf": True}),
        (False, npu([inf]), npu([-inf]), {"allow_inf": True}),
        (False, inf, inf),
        (False, npu([True]), npu([False])),
        (False, npu([1j]), npu([2j])),
        (True, npu([]), npu([])),
        (True, npu([[2.0]]), 2),
        (False, npu([2.0, 2.0]), 2),
        (True, np.ones((2, 2)), npu([[1, 1], [1, 1]])),
        (True, np.array(1.0), npu(1)),
        (True, torch.eye(2).to_sparse(), torch.eye(2).to_sparse()),
        (True, {"a": [npu(1.0)], "b": "c"}, {"b": "c", "a": (1.000001,)}),
        (False, {"a": 1}, {"b": 1}),
        (False, OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)),
        (False, [1, 2], [1]),
        (True, torch.Size([2, 3]), (2, 3)),
        (False, torch.half, torch.float),
        (True, np.dtype(np.float16), np.dtype(np.float16)),
        (False, None, 0),
    ]
    case = stand_in("testing.testcase").TestCase()
    check(case.assertEqual, cases)
    check(case.assertNotEqual, [(True, npu([1]), npu([2])), (False, 1.0, 1.000001)])
    check(case.assertAlmostEqual, [(True, 1, 1.05, {"places": 1}), (False, 1, 2, {"delta": 0.5})])
    with pytest.raises(AssertionError, match="in third place"):
        case.assertEqual(1, 2, "in third place")  # noqa: PT009


def run_suite(test_class):
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(test_class).run(result)
    assert result.errors + result.failures == []
    return result


@isolated(**CLEAN, SET_NPU_DEVICE="1", SEED="5")
def test_a_suite_in_op_plugins_style():
    torch_npu, utils = stand_in(), stand_in("testing.common_utils")
    decorator, distributed = stand_in("testing.decorator"), stand_in("testing.common_distributed")
    torch.npu.config.allow_internal_format = True
    seen = []

    @decorator.instantiate_tests
    class Suite(stand_in("testing.testcase").TestCase):
        @decorator.Dtypes(torch.half, torch.float)
        @decorator.Formats(2, 29)
        def test_abs(self, device, dtype, npu_format):
            seen.append((self._testMethodName, device))
            on_cpu, on_npu = utils.create_dtype_tensor((3, 4), dtype, npu_format)
            assert (on_npu.dtype, torch_npu.get_npu_format(on_npu)) == (dtype, npu_format)
            self.assertRtolEqual(on_cpu.abs(), on_npu.abs())

        def test_set_up(self):
            assert (self.npu_device, torch.npu.current_device()) == ("npu:1", 1)
            assert (torch.initial_seed(), random.random()) == (5, random.Random(5).random())

        @distributed.skipIfUnsupportMultiNPU(2)
        def test_inputs(self):
            np.random.seed(0)
            on_cpu, on_npu = utils.create_common_tensor([np.float16, 3, (2, 3)], -1, 1)
            expected = np.random.RandomState(0).uniform(-1, 1, (2, 3)).astype(np.float16)
            assert on_cpu.tolist() == on_npu.tolist() == expected.tolist()
            assert (str(on_npu.device), torch_npu.get_npu_format(on_npu)) == ("npu:1", 3)
            assert utils.create_dtype_tensor((99,), torch.int32, no_zero=True)[1].all()
            (first, _), second = utils.test_2args_broadcast(torch.add)
            assert first.shape == (2, 3, 4, 5)
            self.assertRtolEqual(*second)

        @distributed.skipIfUnsupportMultiNPU(3)
        def test_three_devices(self):
            self.fail()

    result = run_suite(Suite)
    assert (result.testsRun, len(result.skipped)) == (7, 1)
    assert seen == [
        (f"test_abs_float{bits}_{code}", "npu") for bits in (16, 32) for code in (2, 29)
    ]


def print_series_that_run():
    supported = stand_in("testing.common_utils").SupportedDevices
    for series in ("Ascend910A", "Ascend910B", "Ascend910_93", "Ascend950", "Ascend310P"):
        with contextlib.suppress(unittest.SkipTest):
            supported([series])(print)(series, end=" ")


@pytest.mark.parametrize(
    ("chip", "expected"),
    [
        ("Ascend910B4", "Ascend910B"),
        ("Ascend910_9382", "Ascend910_93"),
        ("Ascend950PR_9579", "Ascend950"),
        ("Ascend310P3", "Ascend310P"),
        ("ideal", "Ascend910A Ascend910B Ascend910_93 Ascend950 Ascend310P"),
    ],
)
def test_supported_devices(chip, expected):
    assert run_isolated(print_series_that_run, env={"TORCHNPU_SIM_CHIP": chip}).strip() == expected


@isolated(**CLEAN)
def test_assert_equal_on_arrays():
    zeros = np.zeros((2, 2), np.float32)
    huge = np.array([2**60])
    cases = [
        (True, zeros, zeros + 1e-6),
        (False, zeros, zeros + np.eye(2)),
        (False, zeros, zeros[0]),
        (False, zeros + nan, zeros + nan),
        (False, zeros + inf, zeros + inf),
        (True, zeros + inf, zeros + inf, {"allow_inf": True}),
        (False, huge, huge + 1),
        (True, huge, huge + 1, {"prec": 1}),
    ]
    check(stand_in("testing.testcase").TestCase().assertEqual, cases)


@isolated()
def test_only_a_later_cann_skips_a_test():
    needs = stand_in("testing.common_utils").SkipIfNotGteCANNVersion
    assert torch.version.cann == f"{torch.npu.utils.get_cann_version()}+sim" == "9.1.0+sim"
    for version in ("8.1.RC1", "8.5.0", "9.0.0", "9.1.0-beta.1", "9.1.0"):
        assert needs(version)(lambda: "ran")() == "ran"
    for arguments in (["9.1.1"], ["9.2.0"], ["10.0.0"], ["nine"], ["9.0.0", "NO_SUCH_PART"]):
        with pytest.raises(unittest.SkipTest, match=arguments[0]):
            needs(*arguments)(lambda: "ran")()
    for arguments, message in ((["8.0.0"], "older"), (["25.0.0", "DRIVER"], "driver")):
        with pytest.raises(RuntimeError, match=message):
            needs(*arguments)(lambda: "ran")()
    assert not torch.npu.is_initialized()


@isolated()
def test_operators_are_looked_up_in_a_profile():
    has = stand_in("testing.common_utils").check_operators_in_prof
    with torch.profiler.profile() as profile:
        npu([1.0]).cos().sin()
    assert has(["aten::cos", "aten::sin"], profile, ["aten::tan"])
    assert not has(["aten::cos", "aten::tan"], profile)
    assert not has(["aten::cos"], profile, ["aten::sin"])
