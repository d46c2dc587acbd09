"""Reads YAML into strings, lists and mappings that remember their lines.

The tree is built from the parser's events: no Python object is ever constructed from the file,
`v2.10` and `2.10` stay text, and a limit stops the parse at the point where it is passed.
"""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from .errors import CodegenError, Mistake, Problem, foreign_character_hint

MAX_BYTES = 2 << 20
MAX_DEPTH = 16
MAX_ALIASES = 2000

_TOO_LARGE = f"larger than the limit of {MAX_BYTES >> 20} MiB"
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "a mapping"}
_UNDECODED = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True)
class Node:
    """A value and its line. The value of a mapping key has the line of that key."""

    line: int
    value: "str | list[Node] | dict[str, Node] | None"

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self._expected(what, "text")
        return self.value.strip()

    def items(self, what: str) -> "list[Node]":
        if not isinstance(self.value, list):
            raise self._expected(what, "a list")
        return self.value

    def fields(self, what: str) -> "dict[str, Node]":
        if not isinstance(self.value, dict):
            raise self._expected(what, "a mapping (`key: value` lines)")
        return self.value

    def _expected(self, what: str, expected: str) -> Mistake:
        found = _KINDS.get(type(self.value), "nothing")
        return Mistake(self.line, f"{what} must be {expected}, but is {found}")


def read_text(path: Path) -> str:
    """The file's text, with any byte order mark removed and every line ending in LF."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CodegenError(Problem(str(path), None, f"cannot read: {error.strerror}")) from None
    if len(data) > MAX_BYTES:
        raise CodegenError(Problem(str(path), 1, f"the file is {_TOO_LARGE}"))
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            # Comments in GBK or another code page do no harm. Values in one are refused later.
            text = data.removeprefix(codecs.BOM_UTF8).decode("ascii", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_yaml(path: Path) -> Node:
    """The file's one document. Raises `Mistake` for what is not YAML or is past a limit."""
    if not hasattr(yaml, "parse"):
        message = "PyYAML is not installed (`import yaml` found a plain folder): pip install PyYAML"
        raise CodegenError(Problem(str(path), None, message))
    text = read_text(path)
    if unprintable := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, unprintable.start()) + 1
        raise Mistake(line, f"broken YAML: the control character {unprintable[0]!r} is not allowed")
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        return _TreeBuilder(events).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, text) from None


def _syntax_mistake(error: "yaml.MarkedYAMLError", text: str) -> Mistake:
    lines = text.removesuffix("\n").split("\n")
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    message = f"broken YAML: {error.problem}"
    if lines[line - 1].lstrip(" ").startswith("\t"):
        message = "broken YAML: indent with spaces, not tabs"
    elif lines[line - 1].startswith("```"):
        message = "broken YAML: remove the Markdown fence"
    elif error.context and error.context_mark:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    # The parser often notices a fault on the line after it.
    nearby = "".join(each.partition("#")[0] for each in lines[max(line - 2, 0) : line])
    return Mistake(line, message + foreign_character_hint(nearby))


class _TreeBuilder:
    def __init__(self, events: "Iterator[yaml.Event]") -> None:
        self._events = events
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._aliases = 0
        self._size = 0  # Roughly the characters read so far, had every alias been written out.

    def document(self) -> Node:
        root = Node(1, None)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, depth=1)
                if root.value is None:
                    root = node
                elif node.value is not None:
                    raise Mistake(node.line, "a second YAML document; the file must hold one")
        return root

    def _node(self, event: "yaml.NodeEvent", depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        if tag := getattr(event, "tag", None):
            raise Mistake(line, f"YAML tags are not allowed, but found '{tag}'")
        size_before = self._size
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line)
        elif depth > MAX_DEPTH:
            raise Mistake(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(line, list(self._children(depth)))
        else:
            node = Node(line, _mapping(self._children(depth)))
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - size_before
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth + 1)

    def _scalar(self, event: "yaml.ScalarEvent", line: int) -> Node:
        if _UNDECODED in event.value:
            raise Mistake(line, "this text is not valid UTF-8; save the file as UTF-8")
        self._size += len(event.value)
        is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
        return Node(line, None if is_null else event.value)

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self._anchors:
            raise Mistake(line, f"broken YAML: no complete anchor '&{anchor}' before this alias")
        node, size = self._anchors[anchor]
        self._aliases += 1
        self._size += size
        if self._aliases > MAX_ALIASES:
            raise Mistake(line, f"more than the limit of {MAX_ALIASES} aliases")
        if self._size > MAX_BYTES:
            raise Mistake(line, f"with its aliases written out, the file is {_TOO_LARGE}")
        return Node(line, node.value)


def _mapping(children: Iterator[Node]) -> dict[str, Node]:
    fields: dict[str, Node] = {}
    for key in children:
        name = key.text("a key")
        if name in fields:
            raise Mistake(key.line, f"duplicate key '{name}' (first on line {fields[name].line})")
        fields[name] = Node(key.line, next(children).value)
    if merge := fields.pop("<<", None):
        for source in merge.value if isinstance(merge.value, list) else [merge]:
            for name, node in source.fields("what `<<` merges").items():
                fields.setdefault(name, node)
    return fields
