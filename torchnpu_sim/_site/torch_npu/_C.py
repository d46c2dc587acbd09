"""The one function of torch_npu's extension module that libraries call."""

from torch._C import _storage_Use_Count  # noqa: F401
