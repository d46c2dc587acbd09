"""The answer of `torchnpu-sim plan`, as a value. docs/guide/plan.md explains the fields."""

import dataclasses
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import Finding

FITS, MARGINAL, DOES_NOT_FIT = "fits", "marginal", "does not fit"
ROLES = (
    "parameters",
    "gradients",
    "optimizer_state",
    "optimizer_temporaries",
    "communication",
    "activations",
)


@dataclasses.dataclass(frozen=True)
class Line:
    """A place in the program, with the fields that a finding has for it."""

    file: str
    line: int
    user_file: str | None = None
    user_line: int | None = None
    autograd_node: str | None = None

    @classmethod
    def of(cls, finding: "Finding") -> "Line":
        return cls(*(getattr(finding, each.name) for each in dataclasses.fields(cls)))


@dataclasses.dataclass(frozen=True)
class Holder:
    """What one line had allocated for one purpose, and still held at the peak."""

    at: Line
    part: str
    bytes: int


@dataclasses.dataclass(frozen=True)
class Guess:
    at: Line
    op: str
    decides_shape: bool
    count: int


@dataclasses.dataclass(frozen=True)
class Shortage:
    """Where the card would run out."""

    step: int
    asked_bytes: int  # 0 if the context or hccl asked
    allocated_bytes: int
    reserved_bytes: int


@dataclasses.dataclass(frozen=True)
class Work:
    flops: int = 0
    launches: int = 0
    collective_bytes: dict[str, int] = dataclasses.field(default_factory=dict)

    def __sub__(self, earlier: "Work") -> "Work":
        volumes = Counter(self.collective_bytes) - Counter(earlier.collective_bytes)
        return Work(self.flops - earlier.flops, self.launches - earlier.launches, dict(volumes))


@dataclasses.dataclass(frozen=True)
class FileChange:
    path: str
    change: str  # "create", "replace" or "remove"
    bytes: int


@dataclasses.dataclass(frozen=True)
class Plan:
    """Of the fullest device."""

    verdict: str | None = None
    doubt: str | None = None  # why the job may need more than is known
    chip: str = ""
    device: int = 0
    ranks: int = 1
    total_bytes: int = 0
    needed_bytes: int = 0
    margin_bytes: int = 0
    parts: dict[str, int] = dataclasses.field(default_factory=dict)
    holders: tuple[Holder, ...] = ()
    shortage: Shortage | None = None
    stopped: bool = False
    steps: tuple[Work, ...] = ()
    whole_run: Work = dataclasses.field(default_factory=Work)
    guesses: tuple[Guess, ...] = ()
    files_left_out: tuple[FileChange, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def passes(self) -> bool:
        return self.verdict in (FITS, MARGINAL)

    def fullness(self) -> tuple[bool, bool, int]:
        """Orders plans from the best to the worst."""
        return self.shortage is not None, not self.passes, self.needed_bytes - self.total_bytes
