"""Compiles the chip facts in yaml/ into the C++ tables of csrc/rules/operator_facts.h."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from .output import cpp_string, write_if_changed

YAML_DIR = Path(__file__).parent.parent / "yaml"
STATUSES = ("kernel", "delegate", "fallback", "unsupported")

_SCALAR_TYPES = {
    "bool": "Bool",
    "uint8": "Byte",
    "uint16": "UInt16",
    "uint32": "UInt32",
    "uint64": "UInt64",
    "int8": "Char",
    "int16": "Short",
    "int32": "Int",
    "int64": "Long",
    "float8_e4m3fn": "Float8_e4m3fn",
    "float8_e5m2": "Float8_e5m2",
    "float16": "Half",
    "bfloat16": "BFloat16",
    "float32": "Float",
    "float64": "Double",
    "complex32": "ComplexHalf",
    "complex64": "ComplexFloat",
    "complex128": "ComplexDouble",
}

_FILE = """\
// Generated from yaml/ by codegen/chip_tables.py. Do not edit.

#include "rules/operator_facts.h"
#include "driver/chip.h"

namespace torchnpu_sim::driver {{

{runtime}
const Chip& default_chip() {{
  return all_chips()[{default}];
}}

}} // namespace torchnpu_sim::driver

namespace torchnpu_sim::facts {{

static_assert({family_count} <= kMostFamilies);

{facts}
}} // namespace torchnpu_sim::facts
"""


def read_facts(name: str) -> dict[str, Any]:
    """One of the project's own tables, such as "chips"."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    facts: dict[str, Any] = yaml.load((YAML_DIR / f"{name}.yaml").read_bytes(), loader)
    return facts


def generate_chip_tables(out_dir: Path) -> Path:
    """Writes ChipTables.cpp, if it changed, and returns its path."""
    chips = read_facts("chips")
    aten = read_facts("aten_support")
    support = read_facts("operator_support")
    families = chips["families"]
    runtime_tables = [
        _table("Family", "all_families", _family_rows(families)),
        _table("Chip", "all_chips", _chip_rows(chips["chips"], list(families))),
    ]
    fact_tables = [
        _table("Overload", "overloads", _overload_rows(aten, support)),
        _table("DtypeRow", "dtype_rows", _dtype_rows(aten, families)),
        _table("SupportRow", "support_rows", _support_rows(support["families"], list(families))),
        _table("AutocastRow", "autocast_rows", _autocast_rows(read_facts("autocast"))),
    ]
    path = out_dir / "ChipTables.cpp"
    text = _FILE.format(
        runtime="\n".join(runtime_tables),
        facts="\n".join(fact_tables),
        default=list(chips["chips"]).index(chips["default"]),
        family_count=len(families),
    )
    write_if_changed(path, text)
    return path


def _table(row_type: str, function: str, rows: list[str]) -> str:
    body = "".join(f"      {row},\n" for row in rows)
    return (
        f"std::span<const {row_type}> {function}() {{\n"
        f"  static const std::array<{row_type}, {len(rows)}> kRows{{{{\n{body}  }}}};\n"
        "  return kRows;\n}\n"
    )


def _row(name: str, *fields: object) -> str:
    texts = (str(field).lower() if isinstance(field, bool) else str(field) for field in fields)
    return "{" + ", ".join([cpp_string(name), *texts]) + "}"


def _camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def _family_rows(families: dict[str, Any]) -> list[str]:
    return [
        _row(
            name,
            cpp_string(family["product"]),
            index,
            family.get("limited", True),
            *(family[key] for key in ("bfloat16", "jit_compile", "wide_reductions", "padding")),
        )
        for index, (name, family) in enumerate(families.items())
    ]


def _chip_rows(chips: dict[str, Any], families: list[str]) -> list[str]:
    return [
        _row(
            name,
            f"&all_families()[{families.index(chip['family'])}]",
            *(chip[key] for key in ("soc_version", "cube_cores", "vector_cores")),
            chip["l2_mib"] << 20,
            chip["memory_mib"] << 20,
        )
        for name, chip in chips.items()
    ]


def _overload_rows(aten: dict[str, Any], support: dict[str, Any]) -> list[str]:
    statuses = {
        op if overload == "default" else f"{op}.{overload}": (
            "exempt" if op in support["exempt"] else status
        )
        for op, facts in aten.items()
        for status in STATUSES
        for overload in facts.get(status, ())
    }
    statuses |= dict.fromkeys(support["whole_composites"], "composite")
    return [_row(name, f"Status::{_camel_case(statuses[name])}") for name in sorted(statuses)]


def _dtype_set(names: Iterable[str] | None) -> str:
    if names is None:
        return "kAnyDtype"
    return " | ".join(f"bit(c10::k{_SCALAR_TYPES[name]})" for name in names)


def _dtype_rows(aten: dict[str, Any], families: dict[str, Any]) -> list[str]:
    rows = []
    for op, facts in sorted(aten.items()):
        if "dtypes" in facts:
            sets = (_dtype_set(facts["dtypes"].get(f["dtype_table"])) for f in families.values())
            rows.append(_row(op, cpp_string(facts["aclnn"][0]), "{" + ", ".join(sets) + "}"))
    return rows


def _support_rows(supported: dict[str, list[str]], families: list[str]) -> list[str]:
    return [
        _row(name, sum(1 << families.index(str(family)) for family in listed))
        for name, listed in sorted(supported.items())
    ]


def _autocast_rows(policies: dict[str, list[str]]) -> list[str]:
    rows = sorted((op, policy) for policy, ops in policies.items() for op in ops)
    return [_row(op, f"AutocastPolicy::{_camel_case(policy)}") for op, policy in rows]
