"""The names that torch_npu's C++ binds in `torch_npu._C` and its submodules."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

_TEXT = re.compile(r'R"\(.*?\)"|"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_METHOD_TABLE = re.compile(r"PyMethodDef \w+\[\] = \{(.*?)\};", re.DOTALL)
_MODULE = r"\b(?:m|module|npurt|\w+_m)"  # what its variables of type `py::module` are called
_OBJECT = re.compile(rf'(?:(?:class|enum)_<[^;(]*>|PyModule_AddObject)\(\s*{_MODULE},\s*"(\w+)"')


def bound_names(csrc: Path) -> dict[str, set[str]]:
    names = defaultdict(set)
    for file in csrc.rglob("*.cpp"):
        source = _TEXT.sub(_keep_only_names, file.read_text(errors="replace"))
        for table in _METHOD_TABLE.findall(source):
            names["torch_npu._C"].update(re.findall(r'\{\s*"(\w+)"', table))
        for function in source.split("\n}\n"):
            if '"torch._C"' in function:  # it binds into torch's module
                continue
            submodule = re.findall(r'def_submodule\("(\w+)"', function)
            module = ".".join(["torch_npu._C", *submodule])
            names[module].update(_OBJECT.findall(function), _functions(function))
    return names


def _keep_only_names(text: re.Match[str]) -> str:
    """Comments and other strings could hold brackets."""
    return text[0] if re.fullmatch(r'"[\w.]+"', text[0]) else ""


def _functions(source: str) -> Iterator[str]:
    """Follows each chain `module.def("a", ...).def("b", ...)` to its end."""
    for chain in re.finditer(rf"{_MODULE}(?=\s*\.def\()", source):
        depth = 0
        for token in re.finditer(r'\.def\(\s*"(\w+)"|[();]', source[chain.end() :]):
            if depth == 0 and token[0] == ";":
                break
            if depth == 0 and token[1]:
                yield token[1]
            depth += ("(" in token[0]) - (token[0] == ")")
