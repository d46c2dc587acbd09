"""The patch that lets torch configure the npu's allocator."""

import functools
from collections.abc import Callable

from .. import _C


def configure_npu_too(set_settings: Callable[[str], None]) -> Callable[[str], None]:
    """c10 has a hook for this, but only one, which is taken in a CUDA build of torch."""

    @functools.wraps(set_settings)
    def set_for_both(env: str) -> None:
        _C.configure_allocators(env, False)
        set_settings(env)

    return set_for_both
