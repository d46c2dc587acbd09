"""Skips that are decided when a test runs, so that collecting it starts no device."""

import functools
import unittest
from collections.abc import Callable
from typing import Any


def skip_at_call(test: Callable[..., Any], reason: Callable[[], str | None]) -> Callable[..., Any]:
    @functools.wraps(test)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (text := reason()) is not None:
            raise unittest.SkipTest(text)
        return test(*args, **kwargs)

    return wrapper
