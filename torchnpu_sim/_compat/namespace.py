"""The patch of `torch.ops.npu`."""

import contextlib
import sys
from types import ModuleType
from typing import Any

from .._names import lookups
from .private import hidden_from_dynamo


def report_missing_operators(namespace_type: Any) -> type:
    """A subclass, so that the other namespaces stay as they are."""

    @hidden_from_dynamo
    def find_operator(namespace: ModuleType, name: str) -> Any:
        with contextlib.suppress(AttributeError):
            return namespace_type.__getattr__(namespace, name)
        raise lookups.missing_attribute(namespace, "torch.ops.npu", name, sys._getframe(1))

    # An operator takes its `__module__` from here, and torch.fx writes that into its code.
    members = {"__getattr__": find_operator, "__module__": namespace_type.__module__}
    return type(namespace_type.__name__, (namespace_type,), members)
