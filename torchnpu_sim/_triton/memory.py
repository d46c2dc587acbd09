"""A kernel's loads, stores and atomics, at device addresses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _C
from .checks import Checks
from .numerics import Array, numpy_dtype, poison


class Memory:
    """Each method takes the addresses of the lanes that are not masked, as one axis."""

    def __init__(self, lanes: _C.LaneMemory, checks: Checks) -> None:
        self._lanes = lanes
        self._checks = checks

    def reach_every_allocation(self) -> None:
        self._lanes.reach_every_allocation()

    def load(self, addresses: Array, triton_type: Any) -> Array:
        """Kernels do read out of bounds and drop the value, which a chip survives."""
        values = np.empty(addresses.shape, numpy_dtype(triton_type))
        if strays := self._lanes.load(addresses, values.view(np.uint8)):
            values[strays] = poison((), triton_type)
            self._checks.warn("tl.load reads out of bounds; those lanes get poison")
        return values

    def store(self, addresses: Array, values: Array) -> None:
        if strays := self._lanes.store(addresses, np.ascontiguousarray(values).view(np.uint8)):
            raise self._out_of_bounds("tl.store", addresses, strays)

    def update(
        self, addresses: Array, triton_type: Any, combine: Callable[..., Array], *operands: Array
    ) -> Array:
        """Stores `combine(old, *operands)` lane after lane, and returns the old values."""
        old = np.empty(addresses.shape, numpy_dtype(triton_type))
        if strays := self._lanes.load(addresses, old.view(np.uint8)):
            raise self._out_of_bounds("an atomic operation", addresses, strays)
        waiting = np.arange(addresses.size)
        while waiting.size:  # in each round, the first lane of each address
            targets, first = np.unique(addresses[waiting], return_index=True)
            lanes = waiting[first]
            old[lanes] = self.load(targets, triton_type)
            new = combine(old[lanes], *(operand[lanes] for operand in operands))
            self.store(targets, new.astype(old.dtype))
            waiting = np.delete(waiting, first)
        return old

    def _out_of_bounds(self, what: str, addresses: Array, strays: list[int]) -> Exception:
        return self._checks.error(
            f"{what} writes out of bounds",
            f"{len(strays)} of {addresses.size} unmasked lanes are outside the kernel's tensors, "
            f"the first at {int(addresses[strays[0]]):#x}",
        )
