"""`torchnpu-sim ops`: how a chip treats an operator, from the tables behind the chip's rules."""

import difflib
import re
from typing import Any

import torch

from .. import _C
from ._info import table

_REVISIONS = "Ascend/pytorch 9e73e70 and Ascend/op-plugin 517f2e7"
_NAME = re.compile(r"(?:torch\.ops\.|torch\.|torch_npu\.)?(?:(?:aten|npu)(?:::|\.))?(.*)", re.S)

_TREATMENTS = {
    "kernel": "runs on the chip",
    "delegate": "PyTorch forwards it to other operators, which are judged in its place",
    "fallback": "falls back to the CPU: reported, and an error under --strict",
    "unsupported": "has no kernel for dense tensors, so a chip raises an error",
}
_AUTOCAST = {
    "lower_precision_fp": "runs in float16 or bfloat16",
    "fp32": "runs in float32",
    "fp32_set_opt_dtype": "runs in float32 unless it is given a dtype",
    "fp32_append_dtype": "runs in float32",
    "promote": "runs in the widest dtype of its arguments",
    "banned": "is an error",
}


def describe(name: str, chip: _C.Chip) -> str:
    """Raises ValueError if there is no such operator."""
    op, overloads = _resolve(name)
    tables = _Tables(chip)
    sections = [
        f"{op} on {chip.name} ({chip.family.product})",
        table([(overload, tables.treatment(op, overload)) for overload in overloads]),
    ]
    if facts := [*tables.autocast(op, overloads), *tables.limits(op)]:
        sections.append(table(facts))
    return "\n\n".join(sections)


def _resolve(name: str) -> tuple[str, list[str]]:
    """The operator with its namespace, and the overloads that `name` stands for."""
    known: dict[str, dict[str, str]] = {}
    for entry in sorted(torch._C._dispatch_get_all_op_names()):
        namespace, _, rest = entry.partition("::")
        if namespace in ("aten", "npu"):
            short, _, overload = rest.partition(".")
            known.setdefault(short, {})[overload or "default"] = namespace
    short, _, overload = _NAME.sub(r"\1", name, count=1).partition(".")
    if short not in known:
        close = difflib.get_close_matches(short, known)
        hint = f" Did you mean {', '.join(close)}?" if close else ""
        raise ValueError(f"{name!r} is no operator of ATen or of the simulator.{hint}")
    overloads = known[short]
    if overload and overload not in overloads:
        raise ValueError(f"{short} has no overload {overload!r}, only {', '.join(overloads)}")
    chosen = [overload] if overload else list(overloads)
    return f"{overloads[chosen[0]]}::{short}", chosen


def _with_overload(op: str, overload: str) -> str:
    return op if overload == "default" else f"{op}.{overload}"


class _Tables:
    """Reads yaml/ as csrc/rules/chip_rules.cpp does."""

    def __init__(self, chip: _C.Chip) -> None:
        from ..codegen.chip_tables import read_facts  # slow, and `run` has no use for it

        self._family = chip.family
        self._dtype_table = read_facts("chips")["families"][chip.family.name]["dtype_table"]
        self._aten: dict[str, dict[str, Any]] = read_facts("aten_support")
        self._support = read_facts("operator_support")
        self._autocast = read_facts("autocast")
        functions = read_facts("op_plugin_functions")
        self._own_kernels = {
            entry["func"].partition("(")[0]
            for section in ("official", "autograd", "custom")
            for entry in functions.get(section) or ()
        }

    def treatment(self, op: str, overload: str) -> str:
        short = op.partition("::")[2]
        if not self._family.limited:
            return "runs, with no limit"
        families = [str(family) for family in self._support["families"].get(op, ())]
        if families and self._family.name not in families:
            return f"is refused: it runs only on the families {', '.join(families)}"
        if _with_overload(short, overload) in self._support["whole_composites"]:
            return _TREATMENTS["kernel"]
        row = self._aten.get(short, {})
        status = next((status for status in _TREATMENTS if overload in row.get(status, ())), None)
        is_own = _with_overload(short, overload) in self._own_kernels
        if status == "kernel" or (is_own and status is None):
            return _TREATMENTS["kernel"]
        if is_own or short in self._support["exempt"]:
            return "runs here and is never reported, though torch_npu has no dense kernel for it"
        if status is not None:
            return _TREATMENTS[status]
        if torch._C._dispatch_has_kernel_for_dispatch_key(
            _with_overload(op, overload), "CompositeImplicitAutograd"
        ):
            return "PyTorch builds it from other operators, which are judged in its place"
        return "is not in the tables, so it is neither refused nor reported"

    def autocast(self, op: str, overloads: list[str]) -> list[tuple[str, str]]:
        names = [_with_overload(op.removeprefix("aten::"), overload) for overload in overloads]
        return [
            ("Autocast", f"{name} {_AUTOCAST[policy]}")
            for policy, listed in self._autocast.items()
            for name in names
            if name in listed
        ]

    def limits(self, op: str) -> list[tuple[str, str]]:
        if not self._family.limited:
            return []
        short = op.partition("::")[2]
        row = self._aten.get(short, {})
        # An in-place operator takes the dtypes of its functional form.
        typed = row if "dtypes" in row else self._aten.get(short.removesuffix("_"), {})
        dtypes = typed.get("dtypes", {}).get(self._dtype_table)
        lines = [("CANN kernels", ", ".join(row["aclnn"]))] if "aclnn" in row else []
        if op.startswith("npu::"):
            lines.append(("Dtypes", "those of the operator's document, which its kernel checks"))
        elif dtypes is None:
            lines.append(("Dtypes", "no row for this chip, so the table refuses none"))
        else:
            lines.append(("Dtypes", ", ".join(dtypes)))
            lines.append(("", "of the first tensor, in overloads that run on the chip"))
            if self._family.jit_compile:
                lines.append(("", "and only after torch.npu.set_compile_mode(jit_compile=False)"))
        bfloat16 = "" if self._family.bfloat16 else ", and no bfloat16"
        lines.append(("Every kernel", f"ranks up to 8{bfloat16}"))
        lines.append(("Source", f"{_REVISIONS}; read, not run on a chip"))
        if dtypes is not None:
            lines += (("", f"dtypes: CANN's {path}") for path in typed["source"])
        if op in self._support["families"]:
            lines.append(("", "families: the operator's document"))
        return lines
