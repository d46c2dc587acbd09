"""The types of a kernel's values, where triton-ascend's rules differ from Triton's."""

from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.language.semantic import TritonSemantic
from triton.runtime.interpreter import TensorHandle

from .builder import Builder
from .numerics import Array, numpy_dtype


def block(data: Any, dtype: Any) -> Any:
    """A kernel's value of the scalar type `dtype`. With no axis it is a scalar."""
    array = np.asarray(data).astype(numpy_dtype(dtype), copy=False)
    kind = tl.block_type(dtype, list(array.shape)) if array.ndim else dtype
    return tl.tensor(TensorHandle(np.atleast_1d(array), dtype), kind)


def array_of(value: Any) -> Array:
    """The inverse of `block`."""
    data: Array = value.handle.data
    return data if value.type.is_block() else data.reshape(())


class Semantic(TritonSemantic):
    def arange(self, start: int, end: int, *, ret_ty: Any = None) -> Any:
        """Of any length, as in triton-ascend."""
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end < 2**31:
            tl.block_type(tl.int32, [end - start])  # refuses one that is too long
            return block(np.arange(start, end), tl.int32)
        return super().arange(start, end, ret_ty=ret_ty)

    def load(self, *args: Any) -> Any:
        values = super().load(*args)
        values.handle.set_attr("loaded", True)
        return values

    def add(self, input: Any, other: Any, sanitize_overflow: bool) -> Any:
        return super().add(as_loaded(input), as_loaded(other), sanitize_overflow)

    def sub(self, input: Any, other: Any, sanitize_overflow: bool) -> Any:
        return super().sub(as_loaded(input), as_loaded(other), sanitize_overflow)

    def _str_to_dot_input_precision(self, name: str) -> Any:
        return super()._str_to_dot_input_precision("ieee" if name.lower() == "hf32" else name)

    # triton-ascend has atomics for narrow dtypes too, and compares floats as floats.

    def atom_red_typechecking_impl(self, ptr: Any, value: Any, mask: Any, op: str) -> Any:
        if not ptr.dtype.is_ptr() or ptr.dtype.element_ty.primitive_bitwidth not in (8, 16):
            return super().atom_red_typechecking_impl(ptr, value, mask, op)
        mask = self.to_tensor(True) if mask is None else mask
        value = self.cast(value, ptr.dtype.element_ty)
        return ptr, *(self.broadcast_impl_value(ptr, each)[1] for each in (value, mask))

    def atomic_cas(self, ptr: Any, expected: Any, new: Any, *order: Any) -> Any:
        old = self.builder.create_atomic_cas(ptr.handle, expected.handle, new.handle)
        dtype = ptr.dtype.element_ty
        return tl.tensor(old, ptr.type.with_element_ty(dtype) if ptr.type.is_block() else dtype)

    def atomic_max(self, ptr: Any, value: Any, mask: Any, *order: Any) -> Any:
        return self._atomic(ir.ATOMIC_OP.MAX, ptr, value, mask)

    def atomic_min(self, ptr: Any, value: Any, mask: Any, *order: Any) -> Any:
        return self._atomic(ir.ATOMIC_OP.MIN, ptr, value, mask)

    def _atomic(self, operation: Any, ptr: Any, value: Any, mask: Any) -> Any:
        operands = self.atom_red_typechecking_impl(ptr, value, mask, operation.name.lower())
        old = self.builder.create_atomic_rmw(operation, *(each.handle for each in operands))
        return tl.tensor(old, operands[1].type)


def as_loaded(value: Any) -> Any:
    """triton-ascend leaves the booleans of a tensor as int8, so their sums do not wrap at 2."""
    if isinstance(value, tl.tensor) and value.dtype.is_bool() and value.handle.attr.get("loaded"):
        return semantic.cast(value, tl.int8)
    return value


builder = Builder()
semantic = Semantic(builder)
