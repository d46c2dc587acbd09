"""Prints docs/operators/index.md, the table of the operators in the project's own yaml."""

from .facts import Facts, load_facts
from .generator import DEFAULT_YAML
from .loader import load
from .model import Entry

_PAGE = """\
# Operators with a kernel of their own

`make docs` writes this page from `yaml/`. An `npu::` operator is in `torch.ops.npu`, and those
marked as exposed are public upstream. No operator takes bfloat16 on {no_bfloat16}, and the
`ideal` chip runs them all. `torchnpu-sim info` gives each chip's family, and
`torchnpu-sim ops NAME` tells about any of ATen's operators too.

| Operator | Arguments without a default | Families | Exposed |
|---|---|---|---|
{rows}
"""


def render_page() -> str:
    facts = load_facts()
    entries = load(DEFAULT_YAML).entries
    public = (x for x in entries if x.library == "aten" or not x.name.startswith("_"))
    return _PAGE.format(
        no_bfloat16=" or ".join(x.name for x in facts.families.values() if not x.bfloat16),
        rows="\n".join(_row(entry, facts) for entry in public),
    )


def _row(entry: Entry, facts: Facts) -> str:
    required = (each.name for each in entry.schema.arguments.flat_all if each.default is None)
    families = facts.supporting_families.get(f"{entry.library}::{entry.schema.name.name}", ["all"])
    cells = (f"`{entry.library}::{entry.name}`", ", ".join(required), ", ".join(families))
    return "| " + " | ".join([*cells, "yes" if entry.exposed else ""]) + " |"


if __name__ == "__main__":
    print(render_page(), end="")
