"""Wrappers that rewrite the arguments which name CUDA or NCCL."""

import functools
import re
from collections.abc import Callable
from typing import Any

import torch

_DEVICE_KEYWORDS = {"device", "device_id", "device_name", "device_type", "map_location"}
_CUDA = re.compile(r"cuda(:\d+)?")


def to_npu(value: Any) -> Any:
    """Replaces a CUDA device, also inside a dict. Any other value stays, a file's name included."""
    if isinstance(value, str) and _CUDA.fullmatch(value):
        return value.replace("cuda", "npu")
    if isinstance(value, torch.device) and value.type == "cuda":
        return torch.device("npu", value.index)
    if type(value) is dict:
        return {to_npu(key): to_npu(item) for key, item in value.items()}
    return value


def _keyword_to_npu(name: str, value: Any) -> Any:
    if name == "device_ids" and value is not None:
        return [to_npu(device) for device in value]
    if name not in _DEVICE_KEYWORDS:
        return value
    is_index = type(value) is int and value >= 0 and name != "device_type"  # that one is an enum
    return torch.device("npu", value) if is_index else to_npu(value)


def with_npu_devices(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        keywords = {name: _keyword_to_npu(name, value) for name, value in kwargs.items()}
        return function(*[to_npu(value) for value in args], **keywords)

    return wrapper


def with_hccl(function: Callable[..., Any]) -> Callable[..., Any]:
    """Also rewrites the form that names devices, as in "cpu:gloo,cuda:nccl"."""

    def to_hccl(value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"[\w:,]*\bnccl\b[\w:,]*", value, re.I):
            return value.lower().replace("nccl", "hccl").replace("cuda", "npu")
        return value

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if "backend" in kwargs:
            kwargs["backend"] = to_hccl(kwargs["backend"])
        return function(*map(to_hccl, args), **kwargs)

    return with_npu_devices(wrapper)


def class_with_npu_devices(base: Any) -> type:
    """For a class whose constructor cannot be replaced: calling the result makes a `base`."""
    construct = with_npu_devices(lambda *args, **kwargs: base(*args, **kwargs))
    base_metaclass: Any = type(base)

    class Forwarding(base_metaclass):  # type: ignore[misc]
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return (construct if cls is proxy else super().__call__)(*args, **kwargs)

        def __instancecheck__(cls, value: object) -> bool:
            return cls.__subclasscheck__(type(value))

        def __subclasscheck__(cls, other: type) -> bool:
            return issubclass(other, base) if cls is proxy else super().__subclasscheck__(other)

    proxy: type = Forwarding(base.__name__, (base,), {"__module__": "torch"})
    return proxy
