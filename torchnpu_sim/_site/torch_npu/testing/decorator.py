"""One test for each combination of dtype and format."""

import functools as _functools
import inspect as _inspect
import itertools as _itertools
from collections.abc import Callable as _Callable
from typing import Any as _Any

import torch

__all__ = ["Dtypes", "Formats", "instantiate_tests"]

_Test = _Callable[..., _Any]


class Dtypes:
    """Tags a method with the dtypes for its parameter whose name contains "dtype"."""

    def __init__(self, *args: torch.dtype) -> None:
        if not args or not all(isinstance(dtype, torch.dtype) for dtype in args):
            raise ValueError(f"Dtypes needs one torch.dtype or more, but got {args}")
        self.args = args

    def __call__(self, fn: _Test) -> _Test:
        vars(fn)["dtypes"] = self.args
        return fn


class Formats:
    """Tags a method with the codes for its parameter whose name contains "format"."""

    def __init__(self, *args: int) -> None:
        if not args:
            raise ValueError("Formats needs one format or more")
        self.args = args

    def __call__(self, fn: _Test) -> _Test:
        vars(fn)["formats"] = self.args
        return fn


def instantiate_tests(arg: type) -> type:
    """Replaces a class's tagged methods by tests with names like `test_add_float16_29`."""
    for name, method in list(vars(arg).items()):
        tags = [tag for tag in ("dtype", "format") if hasattr(method, f"{tag}s")]
        if not tags:
            continue
        parameters = [_parameter_for(tag, method) for tag in tags]
        device = {"device": "npu"} if "device" in _inspect.signature(method).parameters else {}
        for values in _itertools.product(*(getattr(method, f"{tag}s") for tag in tags)):
            full_name = "_".join([name, *(str(value).removeprefix("torch.") for value in values)])
            arguments = dict(zip(parameters, values, strict=True)) | device
            setattr(arg, full_name, _bind(method, full_name, arguments))
        delattr(arg, name)
    return arg


def _parameter_for(tag: str, method: _Test) -> str:
    names = [name for name in _inspect.signature(method).parameters if tag in name]
    if len(names) != 1:
        raise TypeError(f"{method.__name__} needs one parameter with {tag!r} in its name: {names}")
    return names[0]


def _bind(method: _Test, name: str, arguments: dict[str, _Any]) -> _Test:
    @_functools.wraps(method)
    def test(self: object) -> _Any:
        return method(self, **arguments)

    test.__name__ = name
    for key in ("__wrapped__", "dtypes", "formats"):  # pytest would take parameters for fixtures
        vars(test).pop(key, None)
    return test
