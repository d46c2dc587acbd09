"""Torch versions, and the forms in which the yaml names a set of them."""

import importlib.metadata
import re
from typing import NamedTuple

from .errors import CodegenError, Mistake, Problem
from .reader import Node


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"v{self.major}.{self.minor}"


def parse_version(text: str) -> Version | None:
    """The yaml's spelling, `v2.13`, and no other."""
    match = re.fullmatch(r"v([0-9]{1,4})\.([0-9]{1,4})", text)
    return Version(int(match[1]), int(match[2])) if match else None


def target_version(torch_version: str | None = None) -> Version:
    """Major and minor of `2.13`, `v2.13` or `2.13.0+cpu`; by default, of the installed torch."""
    if torch_version is None:
        torch_version = importlib.metadata.version("torch")
    match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})([.+a-z].*)?", torch_version.strip())
    if not match:
        message = f"'{torch_version}' is not a torch version such as 2.13 or 2.13.0"
        raise CodegenError(Problem("--torch-version", None, message))
    return Version(int(match[1]), int(match[2]))


class KnownVersions:
    """The file's `all_version` list, against which each entry's versions are read."""

    def __init__(self, all_version: Node | None, target: Version) -> None:
        if all_version is None:
            self._all = frozenset({target, *(Version(2, minor) for minor in range(1, 16))})
            return
        items = all_version.items("'all_version'")
        if len(items) > 100:
            raise Mistake(all_version.line, "'all_version' lists more than 100 versions")
        self._all = frozenset(map(_listed_version, items))
        if target not in self._all:
            raise Mistake(all_version.line, f"'all_version' does not list the target, {target}")

    def covered_by(self, key: str, node: Node) -> frozenset[Version]:
        """The versions that the value of a key such as `op_api` names."""
        if isinstance(node.value, str):
            if node.value.strip() == "all_version":
                return self._all
            return frozenset(self._known(name, node.line) for name in node.value.split(","))
        if not isinstance(node.value, list) or len(node.value) != 2:
            forms = "all_version, a range such as [v2.1, newest], or versions such as v2.1, v2.2"
            raise Mistake(node.line, f"'{key}' takes {forms} (without brackets)")
        start, end = (item.text("a version") for item in node.value)
        first = self._known(start, node.line)
        last = max(self._all) if end == "newest" else self._known(end, node.line)
        if first > last:
            raise Mistake(node.line, f"the range [{first}, {last}] runs backwards")
        return frozenset(version for version in self._all if first <= version <= last)

    def _known(self, name: str, line: int) -> Version:
        name = name.strip()
        version = parse_version(name)
        if version is None or version not in self._all:
            raise Mistake(
                line,
                f"unknown version '{name[:100]}'; expected all_version, {min(self._all)} to "
                f"{max(self._all)}, or a range such as [{min(self._all)}, newest]",
            )
        return version


def _listed_version(node: Node) -> Version:
    name = node.text("a version")
    if version := parse_version(name):
        return version
    raise Mistake(node.line, f"'{name[:100]}' is not a version such as v2.13")
