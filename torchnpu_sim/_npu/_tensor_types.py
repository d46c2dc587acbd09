"""The legacy classes, such as torch.npu.FloatTensor."""

from typing import Any

import torch


class TensorType(type):
    """Calling one makes an npu tensor as the CPU's class would; `isinstance` tests for one."""

    dtype: torch.dtype
    _on_cpu: Any

    def __call__(cls, *args: Any, device: torch.device | str | int = "npu") -> torch.Tensor:
        if len(args) == 1 and isinstance(args[0], torch.Tensor):
            return args[0].to(device, cls.dtype)
        sizes = args[0] if len(args) == 1 and isinstance(args[0], torch.Size) else args
        if sizes and all(type(size) is int for size in sizes):
            return torch.empty(sizes, dtype=cls.dtype, device=device)
        tensor: torch.Tensor = cls._on_cpu(*args)
        return tensor.to(device)

    def __instancecheck__(cls, value: object) -> bool:
        return (
            isinstance(value, torch.Tensor)
            and value.device.type == "npu"
            and value.dtype == cls.dtype
        )


def _tensor_type(on_cpu: Any) -> TensorType:
    # Tensor.type() reads the device from the class's name.
    attributes = {"dtype": on_cpu.dtype, "layout": torch.strided, "_on_cpu": on_cpu}
    return TensorType(f"torch.npu.{on_cpu.__name__}", (), attributes)


BFloat16Tensor = _tensor_type(torch.BFloat16Tensor)
BoolTensor = _tensor_type(torch.BoolTensor)
ByteTensor = _tensor_type(torch.ByteTensor)
CharTensor = _tensor_type(torch.CharTensor)
DoubleTensor = _tensor_type(torch.DoubleTensor)
FloatTensor = _tensor_type(torch.FloatTensor)
HalfTensor = _tensor_type(torch.HalfTensor)
IntTensor = _tensor_type(torch.IntTensor)
LongTensor = _tensor_type(torch.LongTensor)
ShortTensor = _tensor_type(torch.ShortTensor)
