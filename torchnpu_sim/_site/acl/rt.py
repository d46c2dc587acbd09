"""CANN's runtime."""

from typing import NoReturn as _NoReturn

__all__ = ["memcpy"]


def memcpy(dst: int, dest_max: int, src: int, count: int, kind: int) -> _NoReturn:
    """vllm-ascend imports this, and calls it only in sleep mode."""
    from torchnpu_sim import _unsimulated  # not at the top, since that would import torch

    raise _unsimulated.limit("acl.rt.memcpy", "copying between bare addresses is not implemented")
