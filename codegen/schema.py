"""Parses a schema, and refuses what torchgen lets through but C++ or torch would not take.

torchgen treats names and defaults as free text. They end up in C++ source, and torch parses a
custom schema again while the library loads, where an error would abort the process.
"""

import re
import sys

from torchgen.model import Argument, FunctionSchema, ListType, OptionalType, Type

from .errors import Mistake, TorchMismatch, foreign_character_hint

MAX_SCHEMA_LENGTH = 8192

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_INTEGER = r"-?(0|[1-9][0-9]{0,18})"
_NUMBER = rf"{_INTEGER}(\.[0-9]*)?(e[-+]?[0-9]+)?"
_STRING = r"""'([^'\\]|\\['"\\nt])*'|"([^"\\]|\\['"\\nt])*\""""

# The words that torch's schema lexer does not read as names.
_RESERVED = (
    "False|None|NoneType|True|Ellipsis|and|as|assert|break|class|continue|def|del|elif|else|for|"
    "global|if|import|in|is|not|or|pass|raise|return|while|with"
)

# The types that a schema can use, and the defaults other than None that each can have.
_DEFAULTS = {
    "Tensor": None,
    "int": rf"{_INTEGER}|Mean",
    "SymInt": _INTEGER,
    "DeviceIndex": _INTEGER,
    "float": _NUMBER,
    "Scalar": rf"{_NUMBER}|True|False",
    "bool": "True|False",
    "SymBool": None,
    "str": _STRING,
    "ScalarType": "long|float",
    "Layout": "strided",
    "MemoryFormat": "contiguous_format",
    "Device": None,
    "Generator": None,
    "QScheme": None,
    "Storage": None,
    "Stream": None,
}


def is_name(text: str) -> bool:
    return re.fullmatch(_NAME, text) is not None


def operator_name(text: str, line: int) -> str:
    """The schema's `name.overload`, found without parsing the types, which vary by version."""
    if len(text) > MAX_SCHEMA_LENGTH:
        raise Mistake(
            line, f"the schema is longer than the limit of {MAX_SCHEMA_LENGTH} characters"
        )
    if match := re.match(rf"({_NAME}(\.{_NAME})?)\(", text):
        return match[1]
    message = "cannot parse the schema: it must start with `name(` or `name.overload(`"
    raise Mistake(line, message + foreign_character_hint(text))


def parse_schema(text: str, line: int) -> FunctionSchema:
    try:
        schema = _parse(text)
        _check(schema)
    except (AssertionError, RuntimeError, ValueError) as error:
        reason = str(error)
        if " != " in reason:  # torchgen insists on one spelling, and reports "its own != ours".
            reason = f"write it as `{reason.partition(' != ')[0]}`"
        name = operator_name(text, line)
        if reason == "unrecognized type Dimname":
            raise TorchMismatch(line, f"'{name}' uses Dimname, which torch has dropped") from None
        reason += foreign_character_hint(re.sub(_STRING, "", text))
        raise Mistake(line, f"cannot parse the schema of '{name}': {reason}") from None
    return schema


def string_value(literal: str) -> str:
    """The text that a quoted default stands for."""
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), literal[1:-1])


def _parse(text: str) -> FunctionSchema:
    if not text.isprintable():
        raise ValueError("it holds a line break, a tab or an invisible character")
    if ") -> " not in text:
        raise ValueError("expected `name(Type a, Type b) -> Returns`, spaced like that")
    if re.search(r",[A-Z]?[a-z]\w*[][?0-9]* \w", re.sub(_STRING, "", text)):
        raise ValueError("put a space after the comma between two arguments")
    return FunctionSchema.parse(text)


def _check(schema: FunctionSchema) -> None:
    overload = schema.name.overload_name
    if overload == "default" or overload.startswith("__"):
        raise ValueError(f"torch reserves the overload name '{overload}'")
    _check_name(str(schema.name.name))
    _check_name(overload or None)
    names: set[str] = set()
    for argument in schema.schema_order_arguments():
        if argument.name in names:
            raise ValueError(f"two arguments are named '{argument.name}'")
        names.add(argument.name)
        _check_declaration(argument.name, argument.type)
        if argument.default is not None and not _is_default(argument.default, argument.type):
            raise ValueError(f"{argument.default} is not a default for `{_declared(argument)}`")
    for result in schema.returns:
        _check_declaration(result.name, result.type)
    after_default = False
    for argument in schema.arguments.flat_positional:
        if argument.default is not None:
            after_default = True
        elif after_default and not isinstance(argument.type, ListType):  # torch exempts lists.
            raise ValueError(f"`{_declared(argument)}` follows a default, so it needs one too")


def _declared(argument: Argument) -> str:
    return f"{argument.type} {argument.name}"


def _check_name(name: str | None) -> None:
    if name is not None and not is_name(name):
        raise ValueError(f"'{name}' is not a name")
    if name is not None and re.fullmatch(_RESERVED, name):
        raise ValueError(f"'{name}' is a reserved word in schemas")


def _check_declaration(name: str | None, declared: Type) -> None:
    _check_name(name)
    match = re.fullmatch(r"(\w+)\??(\[[0-9]{0,3}\]\??)?", str(declared))
    if not match or match[1] not in _DEFAULTS:
        raise ValueError(f"the type {declared} is not supported")


def _is_default(text: str, declared: Type) -> bool:
    if isinstance(declared, OptionalType):
        # torch cannot read brackets as the default of an optional list.
        return text == "None" or (not text.startswith("[") and _is_default(text, declared.elem))
    if isinstance(declared, ListType):
        return _is_list_default(text, declared)
    pattern = _DEFAULTS[str(declared)]
    if pattern is None or not re.fullmatch(pattern, text):
        return False
    if re.fullmatch(_INTEGER, text):
        return abs(int(text)) < 2**63
    if re.fullmatch(_NUMBER, text):
        is_zero = float(text.partition("e")[0]) == 0
        return is_zero or sys.float_info.min <= abs(float(text)) <= sys.float_info.max
    return True


def _is_list_default(text: str, declared: ListType) -> bool:
    element = str(declared.elem)
    if not (text.startswith("[") and text.endswith("]")):
        repeats = declared.size is not None and element in ("int", "SymInt") and text != "Mean"
        return repeats and _is_default(text, declared.elem)
    items = text[1:-1].split(",") if text != "[]" else []
    if element == "bool" and len(items) != declared.size:  # It is a std::array.
        return False
    return element in ("int", "SymInt", "float", "bool") and all(
        _is_default(item, declared.elem) for item in items
    )
