"""Reads stored JSON into dataclasses. Content of another shape raises ValueError."""

import dataclasses
import types
from typing import Any, TypeVar, get_args, get_origin

_Row = TypeVar("_Row")


def parse(row_type: type[_Row], mapping: object) -> _Row:
    """Keys that the type does not know are passed over."""
    values = {}
    for each in dataclasses.fields(row_type):  # type: ignore[arg-type]
        has_default = (each.default, each.default_factory) != (dataclasses.MISSING,) * 2
        if not has_default or not isinstance(mapping, dict) or each.name in mapping:
            values[each.name] = field(mapping, each.name, each.type)
    return row_type(**values)


def field(mapping: object, key: str, expected: Any, default: object = None) -> Any:
    return _checked(mapping.get(key, default) if isinstance(mapping, dict) else ..., key, expected)


def _checked(value: Any, key: str, expected: Any) -> Any:
    if isinstance(expected, types.UnionType):  # with None
        return None if value is None else _checked(value, key, get_args(expected)[0])
    kind = get_origin(expected) or expected
    stored: Any = dict if dataclasses.is_dataclass(kind) else list if kind is tuple else kind
    if type(value) is not stored:
        raise ValueError(f"{key!r} is missing, or is no {stored.__name__}")
    if kind is tuple:
        return tuple(_checked(each, key, get_args(expected)[0]) for each in value)
    if kind is dict:
        return {name: _checked(each, key, get_args(expected)[1]) for name, each in value.items()}
    if stored is dict:
        return parse(kind, value)
    lowest = -1 if key.endswith("line") else 0  # Python has instructions that belong to no line
    if kind is int and not lowest <= value < 1 << (128 if key == "flops" else 63):
        raise ValueError(f"{key!r} is out of range: {value}")
    return value
