"""Compares the labelled values of two runs, and says where they differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._comparison import get_tolerances

from .._rules import without_chip_rules
from .copying import CPU, NARROW_FLOATS, on_cpu

_SHOWN = 5  # differing elements of a tensor, and differing tensors of a call


@dataclass(frozen=True)
class Comparison:
    device: torch.device
    rtol: float | None
    atol: float | None
    alternatives: Callable[[], list[dict[str, Any]]]  # values that are as good as those expected

    def check(self, actual: dict[str, Any], expected: dict[str, Any]) -> None:
        __tracebackhide__ = True
        differences = without_chip_rules(list)(self._differences(actual, expected))
        if differences:
            lines = [f"{self.device} differs from the CPU.", *differences[:_SHOWN]]
            if len(differences) > _SHOWN:
                lines.append(f"... and {len(differences) - _SHOWN} more")
            raise AssertionError("\n\n".join(lines))

    def _differences(self, actual: dict[str, Any], expected: dict[str, Any]) -> Iterator[str]:
        for label in {**expected, **actual}:
            if label not in actual or label not in expected:
                yield f"{label}: only on {self.device if label in actual else 'the CPU'}"
            elif differences := list(self._values(label, actual[label], expected[label])):
                is_comparable = _describe(actual[label]) == _describe(expected[label])
                if not (is_comparable and self._has_alternative(label, actual[label])):
                    yield from differences

    def _has_alternative(self, label: str, actual: Any) -> bool:
        for value in (each[label] for each in self.alternatives() if label in each):
            if isinstance(value, torch.Tensor) and getattr(actual, "dtype", None) in NARROW_FLOATS:
                value = value.detach().to(actual.dtype)
            if not any(self._values(label, actual, value)):
                return True
        return False

    def _values(self, label: str, actual: Any, expected: Any) -> Iterator[str]:
        if _describe(actual) != _describe(expected):
            yield self._contrast(label, _describe(actual), _describe(expected))
        elif not isinstance(actual, torch.Tensor):
            if not self._same_object(actual, expected):
                yield self._contrast(label, repr(actual), repr(expected))
        elif actual.device != self.device:
            yield f"{label}: is on {actual.device}, not on {self.device}"
        elif actual.is_nested:
            parts = zip(on_cpu(actual).unbind(), on_cpu(expected).unbind(), strict=True)
            for index, (ours, theirs) in enumerate(parts):
                yield from self._elements(f"{label}, part {index}", ours, theirs)
        else:
            yield from self._elements(label, actual.detach().cpu(), on_cpu(expected))

    def _same_object(self, actual: Any, expected: Any) -> bool:
        if not isinstance(actual, float | complex):
            return bool(actual == expected)
        # What item() returns was most likely a float32, so that sets the default tolerance.
        rtol, atol = get_tolerances(torch.float32, rtol=self.rtol, atol=self.atol)
        ours, theirs = torch.tensor([actual, expected], dtype=torch.complex128, device=CPU)
        return bool(torch.isclose(ours, theirs, rtol, atol, equal_nan=True))

    def _elements(self, label: str, actual: torch.Tensor, expected: torch.Tensor) -> Iterator[str]:
        if actual.shape != expected.shape:
            yield self._contrast(label, _describe(actual), _describe(expected))
            return
        try:
            torch.testing.assert_close(
                actual, expected, rtol=self.rtol, atol=self.atol, equal_nan=True
            )
        except AssertionError as error:
            summary = [line for line in str(error).splitlines() if line]
            yield "\n  ".join([f"{label}: {summary[0]}", *summary[1:], *self._at(actual, expected)])

    def _at(self, actual: torch.Tensor, expected: torch.Tensor) -> Iterator[str]:
        """The first elements that differ, with their values."""
        if actual.layout != torch.strided or actual.is_quantized:
            return
        rtol, atol = get_tolerances(actual, rtol=self.rtol, atol=self.atol)
        if rtol == atol == 0:
            wrong = (actual != expected) & ~(actual.isnan() & expected.isnan())
        else:
            wide = [each.to(torch.complex128) for each in (actual, expected)]
            wrong = ~torch.isclose(wide[0], wide[1], rtol, atol, equal_nan=True)
        for index in map(tuple, wrong.nonzero()[:_SHOWN].tolist()):
            yield self._contrast(f"at {index}", actual[index].item(), expected[index].item())

    def _contrast(self, label: str, actual: object, expected: object) -> str:
        return f"{label}: {actual} on {self.device}, but {expected} on the CPU"


def _describe(value: Any) -> str:
    """All that must match before values are compared."""
    if not isinstance(value, torch.Tensor):
        return "None" if value is None else type(value).__name__
    kind = str(value.dtype) if value.layout == torch.strided else f"{value.layout} {value.dtype}"
    if value.is_nested:
        return f"a nested {kind} tensor of {value.size(0)} parts"
    return f"a {kind} tensor of shape {tuple(value.shape)}"
