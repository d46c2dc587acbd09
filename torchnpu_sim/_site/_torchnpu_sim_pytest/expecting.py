"""Tells the report when a test is within `pytest.raises` or `assertRaises`. Neither has a hook."""

import os
import unittest
from typing import Any

import pytest

# Read by csrc/python/call_site.cpp, also in the processes that the block starts. It bypasses
# `os.environ`, which tests compare and replace.
_VARIABLE = "_TORCHNPU_SIM_EXPECTS_ERRORS"

_open_blocks: list[object] = []


def watch_expecting_blocks(patches: pytest.MonkeyPatch) -> None:
    makers = pytest.raises, getattr(pytest, "RaisesGroup", None), unittest.TestCase().assertRaises
    for make in filter(None, makers):
        _watch(type(make(Exception)), patches)


def _watch(block_type: Any, patches: pytest.MonkeyPatch) -> None:
    enter, leave = block_type.__enter__, block_type.__exit__

    def enter_expecting(block: object) -> object:
        entered = enter(block)
        _open_blocks.append(block)
        os.putenv(_VARIABLE, "1")
        return entered

    def leave_expecting(block: object, *exception: object) -> object:
        __tracebackhide__ = True
        _open_blocks.remove(block)
        if not _open_blocks:
            os.unsetenv(_VARIABLE)
        return leave(block, *exception)

    patches.setattr(block_type, "__enter__", enter_expecting)
    patches.setattr(block_type, "__exit__", leave_expecting)
