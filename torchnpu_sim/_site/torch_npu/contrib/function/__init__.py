"""Functions that torch_npu offers in place of torch's."""

from .npu_functional import dropout_with_byte_mask

__all__ = ["dropout_with_byte_mask"]
