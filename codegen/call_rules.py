"""yaml/call_rules.yaml as validated records. That file explains its keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .conditions import Condition, parse_condition
from .facts import SCALAR_TYPES, YAML_DIR, Facts, _Table

# In the order in which they are applied: a call that falls back meets no other rule.
OUTCOMES = ("fallback", "refusal", "divergence", "ai_cpu", "host_wait")
_WITH_JIT = ("never", "also", "only")
_KEYS = {
    "operators": list,
    "families": list,
    "with_jit": str,
    "dtypes": list,
    "dtypes_other_than": list | str,
    "of": list,
    "when": str,
    **dict.fromkeys(OUTCOMES, str),
    "accepted": str,
    "source": list,
}


@dataclass(frozen=True)
class Dtypes:
    """The dtypes that set a rule off: those named, or all but those."""

    names: tuple[str, ...]
    inverted: bool


@dataclass(frozen=True)
class CallRule:
    """What one entry of the file says about one overload."""

    overload: str  # "std.correction", or "sort" for a default one
    dtypes: Mapping[str, Dtypes]  # for each family that has the rule
    of: tuple[str, ...]
    condition: Condition | None
    with_jit: str
    outcome: str
    text: str
    accepted: str
    source: tuple[str, ...]


def load_call_rules(facts: Facts, folder: Path = YAML_DIR) -> list[CallRule]:
    """Sorted by overload and outcome. Raises CodegenError for a mistake."""
    table = _Table(folder, "call_rules")
    rules = [
        rule
        for name, row in table.content.items()
        for rule in _Entry(table, facts, name, row).rules()
    ]
    return sorted(rules, key=lambda rule: (rule.overload, OUTCOMES.index(rule.outcome)))


@dataclass(frozen=True)
class _Entry:
    table: _Table
    facts: Facts
    name: str
    row: Mapping[str, Any]

    def rules(self) -> list[CallRule]:
        row = self.row
        for key in self.table.among(self.name, row, _KEYS):
            self._check(isinstance(row[key], _KEYS[key]), f"{key} has the wrong type")
        for key in ("operators", "source"):
            self._check(row.get(key), f"{key} is missing")
        outcomes = [key for key in OUTCOMES if key in row]
        self._check(len(outcomes) == 1, f"give exactly one of {', '.join(OUTCOMES)}")
        self._check(("accepted" in row) == ("refusal" in row), "accepted goes with a refusal")
        dtype_keys = row.keys() & {"dtypes", "dtypes_other_than"}
        self._check(len(dtype_keys) <= 1, "give dtypes or dtypes_other_than, not both")
        self._check(dtype_keys or "of" not in row, "of needs dtypes or dtypes_other_than")
        (with_jit,) = self.table.among(self.name, [row.get("with_jit", "never")], _WITH_JIT)
        condition = self._condition()
        return [
            CallRule(
                overload=overload,
                dtypes={family: self._dtypes(overload, family) for family in self._families()},
                of=tuple(row.get("of", ())),
                condition=condition,
                with_jit=with_jit,
                outcome=outcomes[0],
                text=row[outcomes[0]],
                accepted=row.get("accepted", ""),
                source=tuple(row["source"]),
            )
            for operator in row["operators"]
            for overload in self._overloads(operator)
        ]

    def _check(self, holds: object, message: str) -> None:
        if not holds:
            raise self.table.error(f"{self.name}: {message}")

    def _condition(self) -> Condition | None:
        if "when" not in self.row:
            return None
        try:
            return parse_condition(self.row["when"], leading=self.row.get("of", ()))
        except ValueError as error:
            raise self.table.error(f"{self.name}: {error}") from None

    def _families(self) -> tuple[str, ...]:
        real = [name for name, family in self.facts.families.items() if family.limited]
        return self.table.among(self.name, self.row.get("families", real), real)

    def _overloads(self, operator: str) -> list[str]:
        if "." in operator:
            return [operator.removesuffix(".default")]
        forms = (operator, f"{operator}_")
        overloads = {
            f"{form}.{overload}".removesuffix(".default")
            for form in forms
            if form in self.facts.aten
            for overload, status in self.facts.aten[form].statuses.items()
            if status in ("kernel", "delegate")
        }
        overloads |= {x for x in self.facts.whole_composites if x.partition(".")[0] in forms}
        self._check(overloads, f"{operator!r} has no kernel on a chip, so name an overload")
        return sorted(overloads)

    def _dtypes(self, overload: str, family: str) -> Dtypes:
        names = self.row.get("dtypes", self.row.get("dtypes_other_than", ()))
        if names == "its_row":
            operator = self.facts.aten.get(overload.partition(".")[0].removesuffix("_"))
            column = self.facts.families[family].dtype_table or ""
            names = operator.dtypes.get(column) if operator else None
            self._check(names, f"{overload} has no row of dtypes for {family}")
        return Dtypes(self.table.among(self.name, names, SCALAR_TYPES), "dtypes" not in self.row)
