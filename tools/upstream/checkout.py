"""What is read from a checkout of op-plugin. Nothing is ever written there."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from codegen.errors import Report
from codegen.items import Item, active_items
from codegen.reader import read_yaml
from codegen.versions import target_version

_FUNCTIONS = "op_plugin/config/op_plugin_functions.yaml"
_ATB_OPERATORS = "op_plugin/config/atb_ops.yaml"


class Checkout:
    def __init__(self, root: Path) -> None:
        """Raises ValueError for another kind of folder, and CodegenError for a faulty yaml."""
        self._root = root.resolve()
        path = self._root / _FUNCTIONS
        if not path.is_file():
            raise ValueError(f"{root} is not a checkout of op-plugin: it has no {_FUNCTIONS}")
        report = Report(str(path))
        self._items: list[Item] = []
        with report.recording():
            self._items = active_items(read_yaml(path), target_version(), report)
        report.raise_if_any()

    def aten_kernels(self) -> set[str]:
        """The ATen overloads that it implements for the installed torch, such as `add.Tensor`."""
        return {item.name for item in self._items if item.section not in ("custom", "symint")}

    def npu_operators(self) -> set[str]:
        """The operators that it adds to `torch.ops.npu`."""
        return {item.name.partition(".")[0] for item in self._items if item.section == "custom"}

    def custom_operators(self) -> set[str]:
        """The operators that it adds to `torch_npu`, those of the ATB library included."""
        names = self.npu_operators()
        if (path := self._root / _ATB_OPERATORS).is_file():
            entries = yaml.safe_load(path.read_bytes())["functions"]
            names |= {entry["impl_name"].removeprefix("atb::") for entry in entries}
        return names

    def test_files(self, suite: str, patterns: Sequence[str]) -> list[Path]:
        """The suite's files whose names match one of `patterns`, each of which must match."""
        folder = self._root / "test" / suite
        files = set()
        for pattern in patterns:
            if not (matches := [file for file in folder.glob("*.py") if file.match(pattern)]):
                raise ValueError(f"no file in {folder} matches {pattern!r}")
            files.update(matches)
        return sorted(files)
