"""From the lives of a device's blocks to what holds its memory, at the peak and over time."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _C
from .._report import decode_finding
from .._report.plan import ROLES, Holder, Line
from .roles import Mark

_LIFE = np.dtype(  # MemoryPlan::Life
    [(name, np.int64) for name in ("size", "born", "died", "reserved", "origin", "marks")]
)
_MOST_HOLDERS = 20
_MOST_POINTS = 600


@dataclasses.dataclass(frozen=True)
class Curves:
    """The highest point of each stretch of time, which counts allocations and frees."""

    times: list[int]
    parts: dict[str, list[int]]  # by role
    reserved: list[int]
    step_ends: list[int]
    peak_time: int


class DeviceMemory:
    """`updates` are the stretches of time in which an optimizer was at work."""

    def __init__(self, device: int, updates: Sequence[tuple[int, int]]) -> None:
        record = _C.planned_memory(device)
        self.peak_time, self.needed_bytes, self.outside_bytes = record["need"]
        self.shortage: tuple[int, int, int, int] | None = record["shortage"]
        self._end: int = record["time"] + 1
        self._lives = np.frombuffer(record["lives"], _LIFE)
        self._died = np.where(self._lives["died"] < 0, self._end, self._lives["died"])
        self._places = _C.planned_places()
        self._roles = self._find_roles(updates)
        self._at_peak = (self._lives["born"] <= self.peak_time) & (self.peak_time < self._died)

    def parts(self) -> dict[str, int]:
        """At the peak. With the memory outside the allocator, they add up to what is needed."""
        sizes, roles = self._lives["size"][self._at_peak], self._roles[self._at_peak]
        parts = {role: int(sizes[roles == index].sum()) for index, role in enumerate(ROLES)}
        unused = self.needed_bytes - self.outside_bytes - sum(parts.values())
        return parts | {"fragmentation": unused}

    def holders(self) -> tuple[Holder, ...]:
        sizes: Counter[tuple[Line, str]] = Counter()
        lives = self._lives[self._at_peak]
        lines = {n: Line.of(decode_finding(self._places[n][1], 0)) for n in set(lives["origin"])}
        for life, role in zip(lives, self._roles[self._at_peak], strict=True):
            sizes[lines[life["origin"]], ROLES[role]] += int(life["size"])
        return tuple(Holder(*key, size) for key, size in sizes.most_common(_MOST_HOLDERS))

    def curves(self, step_ends: list[int]) -> Curves:
        total = self._held(np.ones(len(self._lives), bool))
        edges = np.unique(np.linspace(0, self._end, _MOST_POINTS + 1).astype(int))
        stretches = itertools.pairwise(edges)
        times = np.unique([self.peak_time, *(a + total[a:b].argmax() for a, b in stretches)])
        parts = {role: self._held(self._roles == n)[times].tolist() for n, role in enumerate(ROLES)}
        births = np.searchsorted(self._lives["born"], times, side="right")
        reserved = np.append(0, self._lives["reserved"])[births]
        return Curves(times.tolist(), parts, reserved.tolist(), step_ends, self.peak_time)

    def _held(self, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        changes = np.zeros(self._end + 1, np.int64)
        changes[self._lives["born"][chosen]] = self._lives["size"][chosen]
        changes[self._died[chosen]] = -self._lives["size"][chosen]
        return changes.cumsum()[:-1]

    def _find_roles(self, updates: Sequence[tuple[int, int]]) -> NDArray[np.int8]:
        def marked(mark: Mark) -> NDArray[np.bool_]:
            return np.asarray(self._lives["marks"] & int(mark), np.bool_)

        in_update = np.zeros(len(self._lives), bool)
        for stretch in updates:
            in_update[slice(*np.searchsorted(self._lives["born"], stretch, side="right"))] = True
        # FSDP copies what it gathers and what it scatters.
        in_fsdp = np.array([b"/torch/distributed/fsdp/" in file for file, _ in self._places], bool)
        parameters = marked(Mark.PARAMETER)
        conditions = [  # the first that holds decides
            ("parameters", parameters if parameters.any() else marked(Mark.OPTIMIZED)),
            ("gradients", marked(Mark.GRADIENT)),
            ("optimizer_state", marked(Mark.STATE | Mark.OPTIMIZED)),
            ("parameters", marked(Mark.BUFFER)),
            ("communication", marked(Mark.COMMUNICATED) | in_fsdp[self._lives["origin"]]),
            ("optimizer_temporaries", in_update),
        ]
        roles = [ROLES.index(role) for role, _ in conditions]
        chosen = np.select([holds for _, holds in conditions], roles, ROLES.index("activations"))
        return chosen.astype(np.int8)
