"""A launch's arguments, with the types that Triton's compiler gives them."""

import inspect
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton._utils import _tuple_create, canonicalize_dtype
from triton.runtime.jit import KernelParam
from triton.tools.tensor_descriptor import TensorDescriptor

from .numerics import numpy_dtype
from .semantic import block, semantic

Parameter = Any  # a KernelParam


@dataclass(frozen=True)
class _Pointer:
    index: int  # among the launch's tensors
    dtype: Any


@dataclass(frozen=True)
class _Address:
    """An integer for a parameter that is annotated as a pointer."""

    value: int
    dtype: Any


@dataclass(frozen=True)
class _Descriptor:
    base: _Pointer
    shape: list[int]
    strides: list[int]
    block_shape: list[int]
    padding: str


def parameters_of(kernel: Any, signature: inspect.Signature) -> dict[str, Parameter]:
    general = getattr(kernel, "do_not_specialize", None) or ()
    return {
        name: KernelParam(index, parameter, index in general or name in general, False)
        for index, (name, parameter) in enumerate(signature.parameters.items())
    }


def freeze(value: Any, parameter: Parameter, tensors: list[torch.Tensor]) -> Any:
    """The value for a program. Its tensors go to `tensors` instead."""
    if isinstance(value, tl.constexpr):
        return value.value
    if parameter.is_constexpr or value is None or isinstance(value, (str, tl.dtype)):
        return value
    if isinstance(value, (torch.Tensor, triton.TensorWrapper)):
        tensor = value if isinstance(value, torch.Tensor) else value.base
        dtype = tl.str_to_ty(f"*{canonicalize_dtype(value.dtype)}", None)
        if tensor.device.type != "npu":  # an empty one
            return block(np.zeros((), np.uint64), dtype)
        tensors.append(tensor)
        return _Pointer(len(tensors) - 1, dtype)
    if isinstance(value, int) and parameter.annotation_type.startswith("*"):
        return _Address(value, tl.str_to_ty(parameter.annotation_type, None))
    if isinstance(value, numbers.Real):
        dtype = tl.str_to_ty(parameter.annotation_type or _type_of(value), None)
        try:
            with np.errstate(over="ignore"):
                scalar = block(np.array(value, numpy_dtype(dtype)), dtype)
        except OverflowError:
            raise OverflowError(f"'{parameter.name}' is {value}, too large for {dtype}.") from None
        is_general = parameter.do_not_specialize or parameter.annotation_type
        is_one = dtype == tl.int32 and value == 1
        scalar.handle.set_attr("specialized", is_one and not is_general)  # into a constant
        return scalar
    if isinstance(value, tuple):
        return _tuple_create(value, [freeze(item, parameter, tensors) for item in value])
    if isinstance(value, TensorDescriptor):
        base, shape, strides = freeze(value.base, parameter, tensors), value.shape, value.strides
        return _Descriptor(base, list(shape), list(strides), list(value.block_shape), value.padding)
    if isinstance(value, triton.KernelInterface):
        return value
    raise TypeError(f"A Triton kernel cannot take a {type(value).__name__} as '{parameter.name}'.")


def thaw(value: Any, addresses: list[int]) -> Any:
    """The frozen value for one run, given the addresses of the tensors."""
    if isinstance(value, _Pointer):
        return block(np.array(addresses[value.index], np.uint64), value.dtype)
    if isinstance(value, _Address):
        return semantic.cast(block(value.value, tl.uint64), value.dtype)
    if isinstance(value, tuple):
        return _tuple_create(value, [thaw(item, addresses) for item in value])
    if isinstance(value, _Descriptor):
        return semantic.make_tensor_descriptor(
            thaw(value.base, addresses),
            [semantic.to_tensor(size) for size in value.shape],
            [tl.constexpr(stride) for stride in value.strides],
            [tl.constexpr(size) for size in value.block_shape],
            value.padding,
        )
    return value


def _type_of(number: Any) -> str:
    if isinstance(number, bool):
        return "u1"
    if not isinstance(number, numbers.Integral):
        return "fp32"
    return "i32" if -(2**31) <= int(number) < 2**31 else "i64" if int(number) < 2**63 else "u64"
