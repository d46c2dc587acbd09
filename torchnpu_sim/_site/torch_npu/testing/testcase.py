"""The base class of op-plugin's tests."""

import os as _os
import random as _random
import unittest as _unittest
from typing import Any as _Any

import expecttest
import torch

from . import _comparison
from .common_utils import set_npu_device

__all__ = ["TestCase", "run_tests"]


def run_tests() -> None:
    """Runs the tests of the main module, and exits."""
    _unittest.main()


class TestCase(expecttest.TestCase):
    """Selects the device, seeds torch and `random` from SEED, and compares as torch_npu does."""

    precision = 1e-5
    exact_dtype = False
    maxDiff = None
    npu_device: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.npu_device = set_npu_device()

    def setUp(self) -> None:
        seed = int(_os.environ.get("SEED", "666"))
        torch.manual_seed(seed)
        _random.seed(seed)

    def assertRtolEqual(
        self,
        x: _Any,
        y: _Any,
        prec: float = 1e-4,
        prec16: float = 1e-3,
        auto_trans_dtype: bool = False,
        message: str | None = None,
    ) -> None:
        """Fails if more than a share `prec` of the elements is off by more than `prec`.

        That must hold of both the absolute and the relative error. 16-bit floats use `prec16`.
        """
        self._report(_comparison.relative_difference(x, y, prec, prec16, auto_trans_dtype), message)

    def assertEqual(
        self,
        x: _Any,
        y: _Any,
        prec: float | str | None = None,
        message: str | None = "",
        allow_inf: bool = False,
        exact_dtype: bool | None = None,
    ) -> None:
        """Compares, also inside containers, to an absolute `prec` or `self.precision`."""
        tolerance, message = self._tolerance_and_message(prec, message)
        exact = self.exact_dtype if exact_dtype is None else exact_dtype
        self._report(_comparison.absolute_difference(x, y, tolerance, allow_inf, exact), message)

    def assertNotEqual(
        self, x: _Any, y: _Any, prec: float | str | None = None, message: str | None = ""
    ) -> None:
        """The opposite of `assertEqual`."""
        tolerance, message = self._tolerance_and_message(prec, message)
        if _comparison.absolute_difference(x, y, tolerance, True, False) is None:
            self._report(f"the values are equal to within {tolerance}", message)

    def assertAlmostEqual(  # type: ignore[override]
        self,
        x: _Any,
        y: _Any,
        places: int | None = None,
        msg: str | None = None,
        delta: float | None = None,
        allow_inf: bool = False,
    ) -> None:
        """`assertEqual` with unittest's arguments."""
        self.assertEqual(x, y, 10.0**-places if places else delta, msg, allow_inf)  # noqa: PT009

    def _tolerance_and_message(
        self, prec: float | str | None, message: str | None
    ) -> tuple[float, str | None]:
        if isinstance(prec, str):  # unittest's place for the message
            return self.precision, prec
        return self.precision if prec is None else prec, message

    def _report(self, difference: str | None, message: str | None) -> None:
        if difference is not None:
            self.fail(f"{difference}: {message}" if message else difference)
