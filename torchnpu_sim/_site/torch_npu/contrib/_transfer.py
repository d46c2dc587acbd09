"""The changes that `transfer_to_npu` makes to torch."""

import functools
import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterable
from types import FrameType, ModuleType
from typing import Any

import torch
import torch.distributed as dist
import torch.utils._device
import torch.utils._triton

from torchnpu_sim import _npu
from torchnpu_sim._names.imports import watch

from .. import profiler
from ._rewriting import class_with_npu_devices, with_hccl, with_npu_devices

# Besides the constructors that torch lists for `with torch.device(...)`.
_FUNCTIONS = (
    "empty_like",
    "from_file",
    "full_like",
    "get_device_module",
    "load",
    "normal",
    "ones_like",
    "rand_like",
    "randint_like",
    "randn_like",
    "set_default_device",
    "zeros_like",
)
_TENSOR_METHODS = (
    "new_empty",
    "new_empty_strided",
    "new_full",
    "new_ones",
    "new_tensor",
    "new_zeros",
    "pin_memory",
    "to",
)

# Libraries that know the npu must not take it for CUDA while these functions run.
_NOT_FOOLED = {
    "accelerate.commands.config.default": {"write_basic_config"},
    "accelerate.commands.env": {"env_command"},
    "accelerate.launchers": {"notebook_launcher"},
    "accelerate.state": {"_prepare_backend"},
    "accelerate.utils.bnb": {"get_quantized_model_device_map", "load_and_quantize_model"},
    "accelerate.utils.environment": {"override_numa_affinity"},
    "accelerate.utils.imports": {"is_cuda_available"},
    "accelerate.utils.megatron_lm": {"initialize"},
    "accelerate.utils.modeling": {"get_max_memory"},
    "peft.utils.other": {"infer_device"},
    "transformers.trainer": {"_load_rng_state", "_save_rng_state"},
    "transformers.trainer_utils": {"start"},
    "transformers.training_args": {"__post_init__"},
    "transformers.utils.import_utils": {
        "is_bitsandbytes_available",
        "is_causal_conv1d_available",
        "is_flash_attn_2_available",
        "is_mamba_ssm_available",
        "is_torch_bf16_gpu_available",
        "is_torch_cuda_available",
        "is_torch_tf32_available",
    },
    "trl.import_utils": {"is_bitsandbytes_available"},
    "trl.trainer.utils": {"get_kbit_device_map"},
}


def apply() -> None:
    warnings.filterwarnings("once")
    warnings.warn(
        "transfer_to_npu: torch.cuda is now torch.npu, 'cuda' means 'npu' in factories and in "
        ".to(), nccl means hccl, and torch.cuda.DoubleTensor holds float32.",
        ImportWarning,
        stacklevel=2,
    )
    warnings.warn(
        "transfer_to_npu disables torch.jit.script and torch.jit.script_method.",
        RuntimeWarning,
        stacklevel=2,
    )
    _disable_compilers()
    if dist.is_available():
        _redirect_distributed()  # first: the modules that it imports should see torch as it is
    _redirect_cuda_module()
    _redirect_functions()
    _redirect_methods()
    _redirect_profiler()


def _wrap(
    owner: Any, names: Iterable[str], wrapper: Callable[[Any], Any] = with_npu_devices
) -> None:
    for name in names:
        setattr(owner, name, wrapper(getattr(owner, name)))


def _assign(owner: Any, **values: Any) -> None:
    for name, value in values.items():
        setattr(owner, name, value)


def _redirect_cuda_module() -> None:
    is_available = _unless_called_by_library(torch.cuda.is_available)
    _wrap(_npu.device, ["__init__"])
    _wrap(_npu.Stream, ["__new__"], lambda new: staticmethod(with_npu_devices(new)))
    for ours, theirs in (
        (_npu, torch.cuda),
        (_npu.amp, torch.cuda.amp),
        (_npu.memory, torch.cuda.memory),
        (_npu.random, torch.cuda.random),
    ):
        for name in ours.__all__:
            value = getattr(ours, name)
            if inspect.isfunction(value):
                setattr(theirs, name, with_npu_devices(value))
            elif not (isinstance(value, ModuleType) and hasattr(theirs, name)):
                setattr(theirs, name, value)
    _assign(torch.cuda, is_available=is_available, DoubleTensor=_npu.FloatTensor)
    _assign(torch.cuda, CUDAGraph=_npu.NPUGraph)
    watch(torch.cuda, "torch.cuda")


def _unless_called_by_library(real: Callable[[], bool]) -> Callable[[], bool]:
    """Looks at the stack, since patching the libraries would mean importing them all."""

    @functools.wraps(real)
    def is_available() -> bool:
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            if frame.f_code.co_name in _NOT_FOOLED.get(frame.f_globals.get("__name__", ""), ()):
                return real()
            frame = frame.f_back
        return _npu.is_available()

    return is_available


def _redirect_functions() -> None:
    # torch caches this set, and `with torch.device(...)` needs the originals in it.
    constructors = torch.utils._device._device_constructors()
    for module in (torch, torch.fft, torch.nested):
        found = [name for name, value in vars(module).items() if _is_among(value, constructors)]
        _wrap(module, found)
    _wrap(torch, _FUNCTIONS)
    _wrap(torch, ["Event", "Generator"], class_with_npu_devices)
    for cls in (torch.autocast, torch.amp.GradScaler, torch.utils._device.DeviceContext):
        _wrap(cls, ["__init__"])


def _is_among(value: object, functions: set[Any]) -> bool:
    return inspect.isroutine(value) and value in functions


def _redirect_methods() -> None:
    tensor: Any = torch.Tensor
    module: Any = torch.nn.Module
    _wrap(tensor, _TENSOR_METHODS)
    _wrap(module, ["to", "to_empty"])
    _assign(tensor, cuda=with_npu_devices(tensor.npu), is_cuda=tensor.is_npu)
    _assign(module, cuda=with_npu_devices(module.npu))
    # A lazy module's parameters allow only the methods on this list.
    lazy: Any = torch.nn.parameter.UninitializedTensorMixin  # type: ignore[attr-defined]
    lazy._allowed_methods += [tensor.to, tensor.npu]


def _redirect_distributed() -> None:
    from torch.distributed import device_mesh, distributed_c10d, fsdp

    for module in (dist, distributed_c10d):
        _wrap(module, ["init_process_group", "new_group"], with_hccl)
    _wrap(device_mesh, ["init_device_mesh"])
    _assign(dist, init_device_mesh=device_mesh.init_device_mesh)
    ddp = torch.nn.parallel.DistributedDataParallel
    for cls in (device_mesh.DeviceMesh, ddp, fsdp.FullyShardedDataParallel):
        _wrap(cls, ["__init__"])
    is_hccl_available = vars(dist)["is_hccl_available"]
    _assign(dist, is_nccl_available=is_hccl_available)
    if is_hccl_available():
        _assign(
            dist, ProcessGroupNCCL=importlib.import_module("torchnpu_sim._hccl").ProcessGroupHCCL
        )


def _redirect_profiler() -> None:
    class ProfilerActivity(profiler.ProfilerActivity):
        CUDA = PrivateUse1 = profiler.ProfilerActivity.NPU

    _assign(torch.profiler, profile=profiler.profile, ProfilerActivity=ProfilerActivity)


def _disable_compilers() -> None:
    _assign(torch.jit, script=lambda obj, *args, **kwargs: obj, script_method=lambda fn: fn)
    # A CUDA build of torch has Triton, and would ask the npu for its CUDA capability.
    _assign(torch.utils._triton, has_triton=lambda: False, has_triton_package=lambda: False)
