"""From a yaml file to validated records. Rendering them cannot fail."""

import os
from pathlib import Path

from .entries import build_entry
from .errors import Mistake, Report, TorchMismatch
from .items import active_items
from .model import Entry, Functions, LeftOut
from .reader import read_yaml
from .versions import target_version


def load(yaml_path: str | os.PathLike[str], torch_version: str | None = None) -> Functions:
    """The entries active for `torch_version` (default: the installed one), or a `CodegenError`."""
    path = Path(yaml_path)
    target = target_version(torch_version)
    report = Report(str(path))
    entries = []
    left_out = []
    with report.recording():
        items = active_items(read_yaml(path), target, report)
        marked = {item.name for item in items if item.section == "symint"}
        for item in items:
            if item.section == "symint":
                continue
            with report.recording():
                try:
                    entries.append(build_entry(item, symint=item.name in marked))
                except TorchMismatch as mismatch:
                    if target == target_version():
                        raise
                    left_out.append(LeftOut(item.line, item.name, item.func, mismatch.message))
    _check_shared_kernels(entries, report)
    report.raise_if_any()
    return Functions(path, target, tuple(entries), tuple(left_out))


def _check_shared_kernels(entries: list[Entry], report: Report) -> None:
    """Entries with one kernel name and parameter list share a function, so one return type."""
    first: dict[tuple[str, tuple[str, ...]], tuple[str, Entry]] = {}
    for entry in entries:
        functions = [(str(kernel), kernel.signature) for kernel in entry.kernels]
        functions += [(f"op_plugin::{name}", kernel.signature) for name, kernel in entry.interface]
        with report.recording():
            for name, signature in functions:
                returns, other = first.setdefault(
                    (name, signature.types), (signature.returns, entry)
                )
                if returns != signature.returns:
                    raise Mistake(
                        entry.line,
                        f"'{entry.name}' and '{other.name}' (line {other.line}) both declare "
                        f"{name} with the same parameters, but with different return types",
                    )
