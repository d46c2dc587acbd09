"""The Python half of the fused operators: fake kernels, gradients and the refusal of CPU tensors.

Their values are computed in csrc/op_api/fused/.
"""

from functools import partial
from typing import Any, NoReturn

import torch
from torch._library import simple_registry

from . import attention, fakes, gradients

_LIBRARY = torch.library.Library("npu", "FRAGMENT")  # the registrations end with this object


def register() -> None:
    for name, fake in {**fakes.KERNELS, **attention.FAKE_KERNELS}.items():
        # As torch.library.register_fake, whose search for the caller's source slows the import.
        simple_registry.singleton.find(f"npu::{name}").fake_impl.register(fake, __name__, _LIBRARY)
        _LIBRARY.impl(name, partial(_refuse_cpu_tensors, name), "CPU")
        is_attention = name == "npu_fusion_attention"
        kernel = attention.autograd_kernel if is_attention else gradients.autograd_kernel
        _LIBRARY.impl(name, partial(kernel, _operator(name)), "Autograd")


def _operator(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.npu, packet), overload or "default")


def _refuse_cpu_tensors(name: str, /, *args: Any, **kwargs: Any) -> NoReturn:
    # The type that torch_npu's users get, from the dispatcher.
    raise NotImplementedError(
        f"npu::{name} got CPU tensors, but runs only on npu tensors, here as on a chip."
    )
