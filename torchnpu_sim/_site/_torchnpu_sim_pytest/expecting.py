"""Marks the errors within `pytest.raises` and `assertRaises` as expected. Neither has a hook."""

import unittest
from typing import Any

import pytest

from .. import _C


def watch_expecting_blocks(patches: pytest.MonkeyPatch) -> None:
    for expect in pytest.raises, unittest.TestCase().assertRaises:
        _watch(type(expect(Exception)), patches)


def _watch(block_type: Any, patches: pytest.MonkeyPatch) -> None:
    enter, leave = block_type.__enter__, block_type.__exit__

    def enter_expecting(block: object) -> object:
        entered = enter(block)
        _C.expect_errors(+1)
        return entered

    def leave_expecting(block: object, *exception: object) -> object:
        __tracebackhide__ = True
        _C.expect_errors(-1)
        return leave(block, *exception)

    patches.setattr(block_type, "__enter__", enter_expecting)
    patches.setattr(block_type, "__exit__", leave_expecting)
