"""Copies the inputs of a call to a device, with their strides and what they share."""

import copy
from typing import Any

import torch

CPU = torch.device("cpu")
NARROW_FLOATS = (torch.float16, torch.bfloat16)


def state_of(module: torch.nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [*module.named_parameters(), *module.named_buffers()]


class _NonLeaf(torch.autograd.Function):
    """The same memory as a tensor that autograd lets `fn` write in place."""

    @staticmethod
    def forward(ctx: Any, leaf: torch.Tensor) -> torch.Tensor:
        return leaf.data

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        return grad


class Copier:
    """Copies inputs to one device. What the originals share, the copies share.

    With `widen`, 16-bit floats become float32, and share nothing.
    """

    def __init__(self, device: torch.device, widen: bool = False) -> None:
        self._device = device
        self._widen = widen
        # By id. The originals are kept, so that no id is used twice.
        self._tensors: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        self._storages: dict[int, tuple[torch.UntypedStorage, torch.UntypedStorage]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, torch.nn.Module):
            return copy.deepcopy(value, {id(tensor): self(tensor) for _, tensor in state_of(value)})
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in self._tensors:
            result = self._copy(value).detach().requires_grad_(value.requires_grad)
            if isinstance(value, torch.nn.Parameter):
                result = torch.nn.Parameter(result, value.requires_grad)
            elif not value.is_leaf and value.layout == torch.strided and not value.is_nested:
                result = _NonLeaf.apply(result)
            self._tensors[id(value)] = value, result
        return self._tensors[id(value)][1]

    def _copy(self, tensor: Any) -> torch.Tensor:
        tensor = tensor.detach()
        if self._widen and tensor.dtype in NARROW_FLOATS:
            tensor = tensor.float()
        if tensor.layout == torch.jagged:
            return torch.nested.nested_tensor_from_jagged(
                self._dense(tensor.values()),
                self(tensor.offsets()),
                self(tensor.lengths()),
                jagged_dim=tensor._ragged_idx,
                min_seqlen=tensor._maybe_min_seqlen,
                max_seqlen=tensor._maybe_max_seqlen,
            )
        if tensor.is_nested and tensor.size(0) > 0:
            return torch._nested_view_from_buffer(
                self._dense(tensor.values()),
                tensor._nested_tensor_size().clone(),
                tensor._nested_tensor_strides().clone(),
                tensor._nested_tensor_storage_offsets().clone(),
            )
        is_plain = type(tensor) is torch.Tensor and not (tensor.is_nested or tensor.is_quantized)
        if is_plain and tensor.layout == torch.strided:
            return self._dense(tensor)
        result: torch.Tensor = tensor.to(self._device, copy=True)
        return result

    def _dense(self, tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        if id(storage) not in self._storages:
            whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
            moved = whole.to(self._device, copy=True).untyped_storage()
            self._storages[id(storage)] = storage, moved
        result = torch.empty(0, dtype=tensor.dtype, device=self._device)
        result.set_(
            self._storages[id(storage)][1], tensor.storage_offset(), tensor.shape, tensor.stride()
        )
        torch._C._set_conj(result, tensor.is_conj())
        torch._C._set_neg(result, tensor.is_neg())
        return result


def on_cpu(tensor: torch.Tensor) -> torch.Tensor:
    result: torch.Tensor = tensor if tensor.is_cpu else Copier(CPU)(tensor)
    return result.detach()
