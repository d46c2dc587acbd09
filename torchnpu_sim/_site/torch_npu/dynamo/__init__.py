"""Holds torchair and npugraph_ex, which load Dynamo and so wait for their first use."""

import importlib as _importlib
from types import ModuleType as _ModuleType


def __getattr__(name: str) -> _ModuleType:
    if name not in ("npugraph_ex", "torchair"):
        raise AttributeError(name)
    return _importlib.import_module(name)
