"""Triton's interpreter, with device memory and with the values that a compiled kernel gives."""

import dataclasses
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from .. import _unsimulated
from .checks import Checks
from .memory import Memory
from .numerics import Array, numpy_dtype, poison, rounded_toward_zero, widened

Handle = Any  # a TensorHandle: an array, and the dtype of its elements

_ATOMICS: dict[Any, Callable[..., Array]] = {
    ir.ATOMIC_OP.ADD: np.add,
    ir.ATOMIC_OP.FADD: np.add,
    ir.ATOMIC_OP.MIN: np.minimum,
    ir.ATOMIC_OP.UMIN: np.minimum,
    ir.ATOMIC_OP.MAX: np.maximum,
    ir.ATOMIC_OP.UMAX: np.maximum,
    ir.ATOMIC_OP.AND: np.bitwise_and,
    ir.ATOMIC_OP.OR: np.bitwise_or,
    ir.ATOMIC_OP.XOR: np.bitwise_xor,
    ir.ATOMIC_OP.XCHG: lambda old, new: new,
}


def _handle(data: Array, triton_type: Any) -> Handle:
    return TensorHandle(data.astype(numpy_dtype(triton_type), copy=False), triton_type.scalar)


def _unmasked(data: Array, mask: Array) -> Array:
    return (data if data.shape == mask.shape else np.broadcast_to(data, mask.shape))[mask]


def _mask_of(mask: Any, pointers: Handle) -> Array:
    """That of a block pointer comes as a bare array."""
    data = mask if isinstance(mask, np.ndarray) else mask.data
    return np.broadcast_to(data.astype(bool, copy=False), pointers.data.shape)


def unsupported(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise _unsimulated.limit(name, "Triton's interpreter cannot run it")

    return refuse


class Builder(InterpreterBuilder):
    def start(self, memory: Memory, checks: Checks, grid: tuple[int, ...], debug: bool) -> None:
        self.memory = memory
        self.checks = checks
        self.grid_dim = grid
        # triton-ascend's operators let integers wrap, even with `debug`.
        self.options: Any = dataclasses.replace(self.options, debug=debug, sanitize_overflow=False)

    # Memory

    def create_masked_load(
        self, ptrs: Handle, mask: Any, other: Handle, *hints: Any, **named_hints: Any
    ) -> Handle:
        dtype, mask = ptrs.dtype.element_ty, _mask_of(mask, ptrs)
        values = np.zeros(mask.shape, numpy_dtype(dtype))
        if other is not None:
            values[...] = other.data
        values[mask] = self.memory.load(ptrs.data[mask], dtype)
        self.checks.on_transfer("tl.load", dtype, values)
        if dtype.is_ptr():
            self.memory.reach_every_allocation()
        return TensorHandle(values, dtype)

    def create_masked_store(self, ptrs: Handle, value: Handle, mask: Any, *hints: Any) -> None:
        dtype, mask = ptrs.dtype.element_ty, _mask_of(mask, ptrs)
        values = value.data.astype(numpy_dtype(dtype), copy=False)
        self.checks.on_transfer("tl.store", dtype, values)
        self.memory.store(ptrs.data[mask], _unmasked(values, mask))

    def create_atomic_rmw(
        self, operation: Any, ptr: Handle, value: Handle, mask: Handle, *order: Any
    ) -> Handle:
        return self._update(ptr, _mask_of(mask, ptr), _ATOMICS[operation], value)

    def create_atomic_cas(self, ptr: Handle, expected: Handle, new: Handle, *order: Any) -> Handle:
        def swap(old: Array, expected: Array, new: Array) -> Array:
            bits = f"u{old.itemsize}"
            return np.where(old.view(bits) == expected.astype(old.dtype).view(bits), new, old)

        return self._update(ptr, np.ones(ptr.data.shape, bool), swap, expected, new)

    def _update(
        self, ptr: Handle, mask: Array, combine: Callable[..., Array], *operands: Handle
    ) -> Handle:
        dtype = ptr.dtype.element_ty
        old = np.zeros(mask.shape, numpy_dtype(dtype))
        values = (_unmasked(operand.data, mask) for operand in operands)
        old[mask] = self.memory.update(ptr.data[mask], dtype, combine, *values)
        return TensorHandle(old, dtype)

    def create_int_to_ptr(self, source: Handle, pointer_type: Any) -> Handle:
        self.memory.reach_every_allocation()
        return _handle(source.data, pointer_type)

    def create_addptr(self, ptr: Handle, offset: Handle) -> Handle:
        step = numpy_dtype(ptr.dtype.element_ty).itemsize
        return TensorHandle(ptr.data + step * offset.data.astype(np.uint64), ptr.dtype)

    # Numbers

    def get_all_ones_value(self, dtype: Any) -> Handle:
        return _handle(np.array([-1]), dtype)

    def get_bf16(self, value: float) -> Handle:
        return _handle(np.array([value]), tl.bfloat16)

    def cast_impl(self, source: Handle, target: Any) -> Handle:
        return _handle(widened(source.data), target)

    def create_fp_to_fp(self, source: Handle, target: Any, rounding: Any) -> Handle:
        if rounding is not None and rounding == ir.ROUNDING_MODE.RTZ:
            return _handle(rounded_toward_zero(source.data, numpy_dtype(target)), target)
        return self.cast_impl(source, target)

    def binary_op(self, lhs: Handle, rhs: Handle, op: Callable[..., Array]) -> Handle:
        result = op(lhs.data, rhs.data)
        return _handle(result, tl.int1 if result.dtype.kind == "b" else lhs.dtype)

    # numpy adds booleans with `or`, and refuses to subtract them. One bit wraps.

    def create_add(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.bitwise_xor if lhs.data.dtype == bool else np.add)

    def create_sub(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.bitwise_xor if lhs.data.dtype == bool else np.subtract)

    def create_umulhi(self, lhs: Handle, rhs: Handle) -> Handle:
        size = lhs.data.itemsize
        left, right = (each.data.view(f"u{size}").astype(object) for each in (lhs, rhs))
        return _handle((left * right >> 8 * size).astype(f"u{size}"), lhs.dtype)

    def create_clampf(self, x: Handle, low: Handle, high: Handle, propagate_nan: Any) -> Handle:
        if propagate_nan == ir.PROPAGATE_NAN.ALL:
            return self.create_minimumf(self.create_maximumf(x, low), high)
        return self.create_minnumf(self.create_maxnumf(x, low), high)

    def create_minnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmin)

    def create_maxnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmax)

    def create_fma(self, x: Handle, y: Handle, z: Handle) -> Handle:
        wide = np.float64 if z.dtype.is_floating() else z.data.dtype
        return _handle(x.data.astype(wide) * y.data.astype(wide) + z.data.astype(wide), z.dtype)

    def create_dot(self, a: Handle, b: Handle, sums: Handle, *precision: Any) -> Handle:
        total = widened(sums.data)
        return _handle(a.data.astype(total.dtype) @ b.data.astype(total.dtype) + total, sums.dtype)

    def create_trans(self, value: Handle, order: Any) -> Handle:
        self.checks.on_transpose(value.dtype)
        return super().create_trans(value, order)

    def create_histogram(self, values: Handle, bins: int, mask: Handle) -> Handle:
        counted = values.data if mask is None else values.data[mask.data]
        inside = counted[(counted >= 0) & (counted < bins)]
        if inside.size < counted.size:
            self.checks.warn("tl.histogram gets values outside its bins; here they are dropped")
        return _handle(np.bincount(inside.astype(np.intp), minlength=bins), tl.int32)

    def create_gather(self, source: Handle, indices: Handle, axis: int) -> Handle:
        self.checks.on_gather(source.dtype)
        strays = (indices.data < 0) | (indices.data >= source.data.shape[axis])
        values = np.take_along_axis(source.data, np.where(strays, 0, indices.data), axis)
        if strays.any():
            self.checks.warn("tl.gather reads outside its block; those lanes get poison")
            values[strays] = poison((), source.dtype)
        return TensorHandle(values, source.dtype)

    # Debugging

    def create_print(self, prefix: str, hex: bool, values: list[Handle], signed: Any) -> None:
        """The interpreter's `hex` fails on floats, and changes how the program prints arrays."""
        if not values:
            print(f"{self.grid_idx}{prefix}")
        for data in (value.data for value in values):
            bits = data.view(f"u{data.itemsize}")
            text = np.array2string(bits, formatter={"int": "{:#x}".format}) if hex else data
            print(f"{self.grid_idx}{prefix}{text}")

    def create_assume(self, condition: Handle) -> None:
        if not condition:
            self.checks.warn("the condition of a tl.assume is false")

    create_descriptor_reduce = unsupported("a tensor descriptor's atomics")
    create_extern_elementwise = unsupported("tl.extern_elementwise")
    create_inline_asm = unsupported("tl.inline_asm_elementwise")
