"""Keeps ATen's Meta kernels from answering for npu operators that were given one meta operand."""

from typing import Any

import torch

from .._rules import count_mixed_devices
from .private import Operator, tree_leaves

_library = torch.library.Library("aten", "IMPL")


def refuse_meta_beside_npu(name: str, *operands: Any) -> None:
    devices = {each.device.type for each in tree_leaves(operands) if isinstance(each, torch.Tensor)}
    if {"meta", "npu"} <= devices:
        count_mixed_devices(name, "npu", "meta")
        raise RuntimeError(f"{name} got meta and npu tensors. The operands must be on one npu.")


def check_meta_operands(operator: Operator) -> Operator:
    original = operator.py_kernels[torch.DispatchKey.Meta]

    def kernel(*args: Any, **kwargs: Any) -> Any:
        refuse_meta_beside_npu(operator.name(), args, kwargs)
        return original(*args, **kwargs)

    _library.impl(operator, kernel, "Meta", allow_override=True)
    return operator
