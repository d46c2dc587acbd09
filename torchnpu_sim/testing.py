"""Parity tests: the same call on the CPU and on npu must give the same values and gradients."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ._parity.comparison import Comparison
from ._parity.copying import CPU, Copier
from ._parity.exact import more_exact_values
from ._parity.run import Run

__all__ = ["assert_parity"]


def assert_parity(
    fn: Callable[..., Any],
    /,
    *args: Any,
    rtol: float | None = None,
    atol: float | None = None,
    check_grad: bool = True,
    device: str | torch.device = "npu",
    reference: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> None:
    """Calls `fn(*args, **kwargs)` on CPU and on `device` copies of the inputs, and compares.

    Tensors and modules are copied wherever they are in the arguments, and so is `fn` if it is a
    module. The copies keep dtypes, strides and shared memory; the originals are not touched.

    Raises AssertionError, saying where, if an output is not on `device`, or if the outputs, the
    inputs after the call or the gradients differ. NaNs equal each other.

    Uninitialised memory is poison on the device and zero on the CPU. A 16-bit value may also match
    a more exact run of the CPU's side, which is made only if the first differs.

    Args:
        rtol, atol: as in `torch.testing.assert_close`: give both, or neither for its defaults.
        check_grad: whether to compare the gradients of the inputs that require grad.
        reference: what to call on the CPU instead of `fn`, for an operator that only npu has.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if (rtol is None) != (atol is None):
        raise ValueError("assert_parity needs both rtol and atol, or neither")
    target = torch.empty(0, device=device).device  # with its index
    run_reference = functools.partial(Run, fn if reference is None else reference, args, kwargs)
    expected = run_reference(Copier(CPU))
    actual = Run(fn, args, kwargs, Copier(target))
    if not actual.inputs and all(value is None for value in actual.outputs.values()):
        raise ValueError(
            "assert_parity has nothing to compare: no tensor went in, nothing came out"
        )

    # A module's tensors are on one side only, unless the reference is a module like it.
    shared = [label for label in expected.inputs if label in actual.inputs]

    def values_of(run: Run) -> dict[str, Any]:
        gradients = run.gradients(shared, like=expected) if check_grad else {}
        return run.outputs | run.inputs_after(shared) | gradients

    @functools.cache
    def alternatives() -> list[dict[str, Any]]:
        return more_exact_values(run_reference, values_of, expected)

    comparison = Comparison(target, rtol, atol, alternatives)
    comparison.check(actual.outputs, expected.outputs)
    comparison.check(actual.inputs_after(shared), expected.inputs_after(shared))
    if check_grad:
        comparison.check(actual.tracked(), expected.tracked())
        comparison.check(*(run.gradients(shared, like=expected) for run in (actual, expected)))
