"""AscendC's ListTensor: the shapes and addresses of several tensors in one buffer on the device."""

import operator
import os
from collections.abc import Iterable
from typing import Literal, NoReturn

import torch
from torch import Tensor

from .. import _C
from .registration import library, register


def get_include() -> str:
    """The folder to give a C++ compiler, for `#include <torchnpu_sim/...>`."""
    return os.path.join(os.path.dirname(os.path.dirname(__file__)), "include")


class ListTensor:
    """Packs contiguous tensors of one npu, and keeps their memory alive."""

    def __init__(
        self,
        tensors: Iterable[Tensor],
        style: Literal["index", "count", "aclnn", "pointer_only"] = "index",
    ) -> None:
        if isinstance(tensors, Tensor):
            raise TypeError("ListTensor: expected a list of tensors, but got one tensor")
        if not isinstance(style, str):
            raise TypeError(f"ListTensor: style must be a str, but got {type(style).__name__}")
        members = list(tensors)
        if not members:
            raise ValueError("ListTensor: the format cannot express an empty list")
        for index, tensor in enumerate(members):
            if index == 0 or not isinstance(tensor, Tensor):  # the operator compares the devices
                _check_on_npu(tensor, f"tensor {index}")
        self._words: Tensor = torch.ops.npu.list_tensor_pack(members, style)
        # Not the tensors, which `set_` or an assignment to `.data` would point elsewhere.
        self._storages = [tensor.untyped_storage() for tensor in members]

    @property
    def words(self) -> Tensor:
        """The list as a kernel receives it: a 1-d int64 tensor on the npu."""
        return self._words

    def __len__(self) -> int:
        return len(self._storages)

    def __getstate__(self) -> NoReturn:
        raise TypeError("A ListTensor holds device addresses, so it cannot be copied or pickled")


class ListTensorDesc:
    """Decodes the words of a list in any style. Later changes to the words are not seen."""

    def __init__(self, words: Tensor) -> None:
        _check_on_npu(words, "words")
        self._device = words.device
        self._rows: list[list[int]] = torch.ops.npu.list_tensor_decode(words).tolist()

    def __len__(self) -> int:
        return len(self._rows)

    def data_ptr(self, index: int) -> int:
        """The stored device address, whether or not anything lives there."""
        return self._row(index)[0] % 2**64

    def shape(self, index: int) -> torch.Size:
        _, rank, *extents = self._row(index)
        if rank < 0:
            raise RuntimeError("ListTensor: a pointer-only list has no shapes")
        return torch.Size(extents[:rank])

    def tensor(self, index: int, dtype: torch.dtype) -> Tensor:
        """A view of the tensor's memory, which it keeps alive. The words do not hold a dtype."""
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"ListTensor: expected a torch.dtype, but got {type(dtype).__name__}")
        shape = self.shape(index)
        if shape.numel() == 0:
            return torch.empty(shape, dtype=dtype, device=self._device)
        try:
            return _C.tensor_at(self.data_ptr(index), list(shape), dtype, self._device)
        except RuntimeError as error:
            raise RuntimeError(f"ListTensor: cannot view tensor {index}. {error}") from None

    def _row(self, index: int) -> list[int]:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"ListTensor: index {index} is out of range for {len(self)} tensors")
        return self._rows[index]


def _check_on_npu(value: object, name: str) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"ListTensor: {name} must be a tensor, but got {type(value).__name__}")
    if value.device.type != "npu":
        raise RuntimeError(f"ListTensor: {name} must be on an npu, but is on {value.device}")


def _pack_fake(tensors: list[Tensor], style: str = "index") -> Tensor:
    if any(tensor.device != tensors[0].device for tensor in tensors):
        raise RuntimeError("ListTensor: all tensors must be on one npu")
    descriptors = 2 if style == "pointer_only" else sum(1 + tensor.dim() for tensor in tensors)
    return tensors[0].new_empty(1 + descriptors + len(tensors), dtype=torch.int64)


def _decode_fake(words: Tensor) -> Tensor:
    context = torch.library.get_ctx()
    return words.new_empty(context.new_dynamic_size(min=1), context.new_dynamic_size(min=2))


register(torch.ops.npu.list_tensor_pack.default, _pack_fake, differentiable=False)
register(torch.ops.npu.list_tensor_decode.default, _decode_fake, differentiable=False)
# The default handlers of these keys would pack the address of a temporary copy.
for _key in ("Conjugate", "Negative"):
    library.impl("list_tensor_pack", torch.library.fallthrough_kernel, _key)
