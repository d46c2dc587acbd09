from collections.abc import Callable
from typing import Any, NoReturn, ParamSpec, TypeVar

import torch

_P = ParamSpec("_P")
_R = TypeVar("_R")

# csrc/python/module.cpp

class Family:
    name: str
    product: str
    limited: bool
    bfloat16: bool
    jit_compile: bool
    fused_attention: bool
    attention_dropout_mask: bool
    nz_kernels: bool
    aclnn_only: bool
    saturates: bool
    wide_reductions: bool

class Chip:
    name: str
    family: Family
    soc_version: int
    cube_cores: int
    vector_cores: int
    l2_bytes: int
    memory_bytes: int

class Settings:
    chip: Chip
    device_count: int
    memory_bytes: int
    strict: bool
    sanitize: bool
    warn: bool

def chips() -> list[Chip]: ...
def settings() -> Settings: ...
def start() -> None: ...
def started() -> bool: ...
def in_bad_fork() -> bool: ...
def default_generator(device: int) -> torch.Generator: ...
def locate_calls_outside(folders: list[str]) -> None: ...

# csrc/python/formats.cpp
def storage_format(tensor: torch.Tensor) -> int | None: ...
def set_storage_format(tensor: torch.Tensor, format: int) -> None: ...
def allows_private_formats() -> bool: ...
def allow_private_formats(allowed: bool) -> None: ...

# csrc/python/hccl.cpp
class ProcessGroupHCCL(torch._C._distributed_c10d.Backend):
    def __init__(self, gloo: torch._C._distributed_c10d.Backend) -> None: ...

# csrc/python/memory.cpp
def set_memory_fraction(device: int, fraction: float) -> None: ...
def driver_counters(device: int) -> dict[str, int]: ...
def lifetime_peaks(device: int) -> tuple[int, int]: ...
def record_memory_history(max_events: int, stacks: bool) -> None: ...
def memory_segments(device: int) -> list[dict[str, Any]]: ...
def memory_history(device: int) -> list[dict[str, Any]]: ...

# csrc/python/parity.cpp
def accumulate_as_device(name: str, overload: str, *args: Any, **kwargs: Any) -> Any: ...
def call_exposing_uninitialised(
    function: Callable[_P, _R], *args: _P.args, **kwargs: _P.kwargs
) -> _R: ...

# csrc/python/rules.cpp

MAX_KERNEL_RANK: int

class Route:
    name: str

class Treatment:
    name: str

class Explanation:
    route: Route
    treatment: Treatment
    is_supported: bool
    dtype_row: str | None

def explain(name: str, overload: str, family: Family) -> Explanation: ...
def jit_compile() -> bool: ...
def set_jit_compile(enabled: bool) -> None: ...

class Departures:
    is_one_kernel: bool
    has_contiguous_results: bool
    gives_int32_indices: bool
    int32_arguments: list[int]
    mixes_floats: bool
    broadcasts_batch: bool
    drops_keepdim: bool
    ignores_memory_format: bool
    def __init__(self, name: str, overload: str) -> None: ...

def compatible_impl() -> bool: ...
def set_compatible_impl(enabled: bool) -> None: ...
def follows_a_real_chip() -> bool: ...
def report_divergence(op: str, detail: str) -> None: ...
def refuse(op: str, cause: str, accepted: str) -> NoReturn: ...
def check_supported(name: str) -> None: ...
def call_without_rules(function: Callable[_P, _R], *args: _P.args, **kwargs: _P.kwargs) -> _R: ...

# csrc/python/findings.cpp

class FindingKind:
    name: str
    heading: str
    always_checked: bool

class RollCall:
    @property
    def ticket(self) -> str: ...
    @property
    def processes(self) -> int: ...
    @property
    def error(self) -> int: ...

def finding_kinds() -> list[FindingKind]: ...
def findings() -> list[tuple[str, str, str, str, int, int]]: ...
def clear_findings() -> None: ...
def record_finding(kind: str, op: str, detail: str) -> None: ...
def fail_at_exit() -> None: ...

# csrc/python/tensor_lists.cpp
def try_assemble(items: object, out: object, parallel: bool) -> bool: ...
def tensor_at(
    address: int, sizes: list[int], dtype: torch.dtype, device: torch.device
) -> torch.Tensor: ...
