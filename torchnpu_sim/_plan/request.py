"""What the launcher asks of the processes of a plan. It reaches them through a variable."""

import dataclasses
import json
import os
from pathlib import Path

from . import REQUEST_VARIABLE


@dataclasses.dataclass(frozen=True)
class Overheads:
    """yaml/planning.yaml, which explains the fields. All are in MiB."""

    context: int
    hccl_buffer: int
    hccl_peer_buffer: int
    margin: int
    margin_with_hccl: int

    @classmethod
    def load(cls) -> "Overheads":
        import yaml  # here, since only the launcher needs it

        facts = Path(__file__).parent.parent / "yaml" / "planning.yaml"
        return cls(**yaml.safe_load(facts.read_bytes()))


@dataclasses.dataclass(frozen=True)
class Request:
    steps: int
    ranks: int | None  # for how many one process stands; None if nobody has said
    folder: str  # for the processes' records
    overheads: Overheads

    def variables(self) -> dict[str, str]:
        return {REQUEST_VARIABLE: json.dumps(dataclasses.asdict(self))}

    @classmethod
    def from_environment(cls) -> "Request":
        fields = json.loads(os.environ[REQUEST_VARIABLE])
        return cls(**fields | {"overheads": Overheads(**fields["overheads"])})
