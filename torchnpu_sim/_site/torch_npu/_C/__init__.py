"""The functions of torch_npu's extension module that libraries and tests call."""

from torch._C import _storage_Use_Count  # noqa: F401

from torchnpu_sim._C import TaskGroupHandle as _NPUTaskGroupHandle  # noqa: F401
from torchnpu_sim._C import weak_alias as _weak_ref_tensor  # noqa: F401
from torchnpu_sim._npu._options import get_option as _npu_getOption  # noqa: F401
from torchnpu_sim._npu.memory import _set_allocator_settings

from . import _distributed_c10d  # noqa: F401

_npu_npuCachingAllocator_set_allocator_settings = _set_allocator_settings
