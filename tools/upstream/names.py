"""Prints the names of the real torch_npu, for torchnpu_sim/_names/real.txt.

It reads the sources, since importing them needs CANN. Operators are those of the installed torch.
"""

import argparse
import ast
import importlib.util
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import yaml

from .bindings import bound_names
from .checkout import Checkout

_HEADER = "# The real torch_npu's modules and their names, from `python -m tools.upstream.names`."

# Large packages that are nobody's interface. They are listed without their modules.
_INTERNALS = re.compile(
    r"torch_npu\.(_compat|_inductor|_init|op_plugin\.meta|profiler\.analysis)\."
)

_COMPILER_INTERFACE = re.compile(r"\w+(\.(ge|inference|llm_datadist|ops|scope))?")

# What the build generates, and what importing adds in ways that no rule below finds.
_ADDED = {
    "torch_npu": {"ParallelStore", "_ShardedGradScaler"},
    "torch_npu.dynamo": {"npugraph_ex", "torchair"},
    "torch_npu.utils.custom_ops": set(),
    "torch_npu.utils.exposed_api": {"public_npu_functions"},
    "torch_npu.version": {"git_version"},
}


class _Sources:
    """The Python modules of torch_npu."""

    def __init__(self, packages: dict[str, Path]) -> None:
        self.files = {
            ".".join([package, *file.relative_to(folder).with_suffix("").parts]).removesuffix(
                ".__init__"
            ): file
            for package, folder in packages.items()
            for file in folder.rglob("*.py")
        }

    def listed(self, module: str, variable: str) -> set[str]:
        """The strings in a list that the module assigns to `variable`, or adds to it."""
        return {
            ast.literal_eval(element)
            for node in self._statements(module)
            if isinstance(node, ast.Assign | ast.AugAssign) and variable in _assigned(node)
            for element in getattr(node.value, "elts", ())
        }

    def names(self, module: str) -> set[str]:
        """What it defines or takes from torch_npu. Other imports count if it exports them."""
        package = module if self.files[module].stem == "__init__" else module.rpartition(".")[0]
        exported = self.listed(module, "__all__")
        names = set()
        for node in self._statements(module):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names.add(node.name)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                names |= _assigned(node)
            elif isinstance(node, ast.ImportFrom):
                origin = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                imported = {alias.asname or alias.name for alias in node.names}
                if not origin.startswith("torch_npu"):
                    names |= imported & exported
                else:
                    names |= self._starred(origin) if "*" in imported else imported
        return names

    def _starred(self, module: str) -> set[str]:
        """What `from module import *` gives."""
        public = {name for name in self.names(module) if not name.startswith("_")}
        has_list = "__all__" in self.names(module)
        return self.listed(module, "__all__") if has_list else public

    def _statements(self, module: str) -> Iterator[ast.AST]:
        """Those that run when it is imported."""
        pending: list[ast.AST] = [ast.parse(self.files[module].read_bytes())]
        while pending:
            yield (node := pending.pop())
            if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.Expr):
                pending += ast.iter_child_nodes(node)


def _assigned(node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> set[str]:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    parts = [part for target in targets for part in ast.walk(target)]
    return {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}


def real_names(torch_npu: Path, op_plugin: Path) -> dict[str, set[str]]:
    package = torch_npu / "torch_npu"
    sources = _Sources(
        {"torch_npu": package, "torch_npu.op_plugin": op_plugin / "op_plugin/python"}
    )
    names = defaultdict(set, bound_names(package / "csrc"))
    operators = Checkout(op_plugin).npu_operators()
    native = yaml.safe_load((package / "csrc/aten/npu_native_functions.yaml").read_bytes())
    operators.update(re.split(r"[.(]", entry["func"])[0] for entry in native["custom"])
    for module, file in sources.files.items():
        if not _INTERNALS.match(module):
            names[module] |= sources.names(module)
        text = file.read_text()
        operators.update(re.findall(r'_npu_lib\.define\("(\w+)', text))
        names["torch_npu"].update(re.findall(r"^ +torch_npu\.(\w+) = ", text, re.MULTILINE))

    # Every operator becomes an attribute of the package; `exposed` only puts it in `__all__`.
    dtypes = (package / "csrc/custom_dtype/Init.cpp").read_text()
    atb = "torch_npu.op_plugin.atb._atb_ops"
    names["torch_npu"].update(
        operators,
        re.findall(r'def_readonly_static\("(\w+)"', dtypes),
        sources.listed(atb, "API_LIST"),
    )
    for module in ("torch_npu", "torch_npu.npu"):  # lazy names, and tensor types from the C++
        names[module] |= sources.listed(module, "__all__")
    names["torch_npu.atb"] = sources.listed(atb, "ATB_API_LIST")
    for module, added in _ADDED.items():
        names[module] |= added
    _add_children(names)

    names["torch.ops.npu"] = operators
    names["torch.cuda"] = sources.listed("torch_npu.npu", "__all__")  # after transfer_to_npu
    return {re.sub(r"^torch_npu\.npu\b", "torch.npu", module): names[module] for module in names}


def compiler_names(torchair: Path) -> dict[str, set[str]]:
    """What torchair and npugraph_ex export, which the real torch_npu ships."""
    folders = {"torchair": "python/torchair", "npugraph_ex": "npugraph_ex/npugraph_ex"}
    sources = _Sources({package: torchair / folder for package, folder in folders.items()})
    names = defaultdict[str, set[str]](set)
    for module in filter(_COMPILER_INTERFACE.fullmatch, sources.files):
        names[module] = sources.listed(module, "__all__")
    _add_children(names)
    return names


def _add_children(names: defaultdict[str, set[str]]) -> None:
    for module in list(names):
        while "." in module:
            module, _, child = module.rpartition(".")
            names[module].add(child)


def render(names: dict[str, set[str]]) -> str:
    entries = [
        " ".join([f"{module}:", *sorted(name for name in names[module] if name[:2] != "__")])
        for module in sorted(names)
    ]
    wrapper = textwrap.TextWrapper(100, subsequent_indent="  ", break_long_words=False)
    return "\n".join([_HEADER, *map(wrapper.fill, entries)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.upstream.names", description=__doc__)
    parser.add_argument("torch_npu", type=Path, help="a checkout of Ascend/pytorch")
    parser.add_argument("op_plugin", type=Path, help="a checkout of Ascend/op-plugin")
    parser.add_argument("torchair", type=Path, help="a checkout of Ascend/torchair")
    given = parser.parse_args()
    print(render(real_names(given.torch_npu, given.op_plugin) | compiler_names(given.torchair)))
