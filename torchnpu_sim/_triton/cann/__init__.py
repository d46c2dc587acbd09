"""`triton.language.extra.cann`: what triton-ascend adds to the language."""

from . import extension, libdevice

__all__ = ["extension", "libdevice"]
