"""torchnpu_sim's stand-in for CANN's Python package. It has only what libraries import."""

from . import rt

__all__ = ["rt"]
