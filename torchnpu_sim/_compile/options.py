"""Options that check what is assigned to them, and are read through `value`, as in torchair."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .. import _unsimulated


@dataclass
class Option:
    value: Any
    accepts: Callable[[Any], bool] = lambda value: True
    expected: str = ""
    error: type[Exception] = ValueError
    simulated: bool = True

    def __bool__(self) -> bool:
        return bool(self.value)


def choice(default: Any, *choices: Any) -> Option:
    choices = choices if default is None else (default, *choices)
    return Option(default, choices.__contains__, f"one of {list(choices)}")


def flag(default: bool) -> Option:
    return choice(default, not default)


def integer(default: int | None, least: int) -> Option:
    def accepts(value: Any) -> bool:
        return isinstance(value, int) and least <= value < 2**63

    return Option(default, accepts, f"an integer of at least {least}")


def optional(accepts: Callable[[Any], bool], expected: str) -> Option:
    return Option(None, lambda value: value is None or accepts(value), expected, TypeError)


def function() -> Option:
    return optional(callable, "a function")


def instance(kind: type) -> Option:
    return optional(lambda value: isinstance(value, kind), f"a {kind.__name__}")


def integers() -> Option:
    return optional(_is_list_of_integers, "a list of integers")


def pool() -> Option:
    def accepts(value: Any) -> bool:
        is_pair = isinstance(value, tuple) and len(value) == 2
        return is_pair and _is_list_of_integers(value) and 0 in value

    return optional(accepts, "a handle from torch.npu.graph_pool_handle()")


def folder() -> Option:
    def accepts(path: Any) -> bool:
        return path is not None and os.path.isdir(path)

    return Option("./", accepts, "a folder that exists", FileNotFoundError)


def file() -> Option:
    def accepts(path: Any) -> bool:
        return path is None or os.path.isfile(path)

    return Option(None, accepts, "a file that exists", FileNotFoundError)


def output(option: Option) -> Option:
    """An option that asks for files which the simulator does not write."""
    return replace(option, simulated=False)


def _is_list_of_integers(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, int) for each in value)


class Options:
    """A fixed set of options, and of further sets."""

    def __init__(self, **options: "Option | Options") -> None:
        vars(self).update(options)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(self._unknown(name))

    def __setattr__(self, name: str, value: Any) -> None:
        option = vars(self).get(name)
        if option is None:
            raise ValueError(self._unknown(name))
        if isinstance(option, Options):
            if not isinstance(value, Options):
                raise TypeError(f"{name} is a set of options: assign one of {list(vars(option))}")
            vars(self)[name] = value
            return
        if not option.accepts(value):
            raise option.error(f"the option {name} must be {option.expected}, but is {value!r}")
        if value and not option.simulated:
            _unsimulated.note(f"CompilerConfig.{name}", "the files of this option are not written")
        option.value = value

    def _unknown(self, name: str) -> str:
        return f"Invalid option {name!r}: the options are {sorted(vars(self))}"
