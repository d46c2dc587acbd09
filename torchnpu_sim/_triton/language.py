"""What a rewritten kernel calls for its syntax, and the operators of its values."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import triton
import triton.language as tl
from triton.runtime import interpreter

from .. import _unsimulated
from . import reductions, substitutes
from .cann import libdevice
from .numerics import numpy_dtype
from .rewriting import rewrite
from .semantic import builder, semantic

_Function = Callable[..., Any]
_KERNELS = (triton.JITFunction, interpreter.InterpretedFunction)
_LIBDEVICES = ("triton.language.extra.libdevice", "triton.language.extra.cuda.libdevice")
_rewritten_functions: dict[_Function, _Function] = {}


def callee(function: Any) -> Any:
    """What a call of `function` in a kernel runs."""
    function = unwrapped(function)
    if (substitute := _SUBSTITUTES.get(id(function))) is not None:
        return substitute
    if isinstance(function, _KERNELS):
        return _rewritten(function)
    if getattr(function, "__module__", None) in _LIBDEVICES:
        function = _in_libdevice(function.__name__)
        return callee(function)
    if tl.core.is_builtin(function):
        return functools.partial(function, _semantic=semantic)
    return function


def assigned(value: Any) -> Any:
    """A variable holds a number as a tensor."""
    return semantic.to_tensor(value, False)


def unpacked(values: Any) -> Any:
    return [assigned(value) for value in values]


def computed(value: Any) -> Any:
    """With a constexpr on the left, an operator wraps even a tensor in one."""
    is_wrapped = type(value) is tl.constexpr and isinstance(value.value, tl.tensor)
    return value.value if is_wrapped else value


def unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def value_of(constant: Any) -> Any:
    """Most constants are bare here, where the compiler wraps each in a constexpr."""
    return getattr(constant, "value", constant)


def condition(value: Any) -> bool:
    if isinstance(value, tl.tensor) and value.handle.data.size > 1:
        raise ValueError(f"A condition must be one value, but got {value.type}. Use tl.where.")
    return bool(value)


def choice(test: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """What is chosen at run time is a tensor."""
    chosen = if_true() if condition(test) else if_false()
    return assigned(chosen) if _is_known_only_at_run_time(test) else chosen


def assertion(test: Any, message: Any) -> None:
    tl.device_assert(test, message, _semantic=semantic)


def _is_known_only_at_run_time(value: Any) -> bool:
    return isinstance(value, tl.tensor) and not value.handle.attr.get("specialized")


def negation(value: Any) -> Any:
    """triton-ascend inverts the bits of an integer, unless it has made a constant of it."""
    return semantic.invert(value) if _is_known_only_at_run_time(value) else not value


def conjunction(*operands: Callable[[], Any]) -> Any:
    return _connect(operands, semantic.and_, decisive=False)


def disjunction(*operands: Callable[[], Any]) -> Any:
    return _connect(operands, semantic.or_, decisive=True)


def _connect(operands: tuple[Callable[[], Any], ...], join: _Function, decisive: bool) -> Any:
    """Tensors are joined lane by lane. Only a constant cuts the evaluation short."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == decisive:
            return value
    if len(tensors) > 1:
        return functools.reduce(join, (semantic.cast(each, tl.int1) for each in tensors))
    return tensors[0] if tensors else value


def _rewritten(kernel: Any) -> _Function:
    if kernel.fn not in _rewritten_functions:
        _rewritten_functions[kernel.fn] = rewrite(kernel, sys.modules[__name__])
    return _rewritten_functions[kernel.fn]


def _in_libdevice(name: str) -> Any:
    if not hasattr(libdevice, name):
        raise _unsimulated.limit(f"libdevice.{name}", "it is not in the npu's libdevice")
    return getattr(libdevice, name)


# By identity, since hashing a kernel parses it.
_REPLACED = [*substitutes.table(), *reductions.table(callee, _rewritten)]
_SUBSTITUTES = {id(original): substitute for original, substitute in _REPLACED}


@contextlib.contextmanager
def interpreted() -> Iterator[None]:
    """Within it, Triton's values compute. Triton is itself again afterwards."""
    scope = interpreter._LangPatchScope()
    try:
        interpreter._patch_lang_tensor(tl.tensor, scope)
        for owner, name, value in _changes():
            scope.set_attr(owner, name, value)
        yield
    finally:
        scope.restore()


@functools.cache
def _changes() -> list[tuple[Any, str, Any]]:
    to_ir = tl.dtype.to_ir
    changes = [
        (tl.dtype, "to_ir", lambda dtype, to: dtype if to is builder else to_ir(dtype, to)),
        (interpreter, "_get_np_dtype", numpy_dtype),
        (triton._utils, "is_power_of_two", lambda size: True),  # asked only of a block's sizes
        (tl.core, "reduce", callee(tl.core.reduce)),  # for argmax, which calls it directly
        (tl.core, "warn", _warn),
        (tl.tensor, "T", property(lambda block: semantic.permute(block, (1, 0)))),
    ]
    for name, member in vars(tl.tensor).items():
        free = getattr(tl, "cast" if name == "to" else name, None)
        if id(free) in _SUBSTITUTES:
            changes.append((tl.tensor, name, _method(free)))
        elif tl.core.is_builtin(member) or isinstance(member, _KERNELS):
            changes.append((tl.tensor, name, _method(member)))
    return changes


def _warn(message: str, *args: Any, **kwargs: Any) -> None:
    if "make_block_ptr is deprecated" not in message:  # it is not in triton-ascend
        warnings.warn(message, *args, **{"stacklevel": 2, **kwargs})


def _method(function: Any) -> _Function:
    def method(*args: Any, **kwargs: Any) -> Any:
        return callee(function)(*args, **kwargs)

    return method
