"""Acts on a module as soon as the program has imported it."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .private import hidden_from_dynamo

_Action = Callable[[ModuleType], None]


def when_imported(name: str, action: _Action) -> None:
    """At once, if the module is there already."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
    else:
        sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    """For the front of `sys.meta_path`: finds one module as the other finders do."""

    def __init__(self, name: str, action: _Action) -> None:
        self._name, self._action = name, action

    @hidden_from_dynamo
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(fullname, path) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _ActingLoader(spec.loader, self._action)  # type: ignore[assignment]
        return spec


class _ActingLoader:
    def __init__(self, loader: Any, action: _Action) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    @hidden_from_dynamo
    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
