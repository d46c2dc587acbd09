"""The private names of torch that the package reads or calls, for review at each torch release."""

from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias, TypeGuard, TypeVar

import torch
from torch import Tensor
from torch._library import simple_registry
from torch._library.autograd import make_autograd_impl
from torch._subclasses.fake_tensor import is_fake
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.autograd import forward_ad
from torch.overrides import _get_current_function_mode_stack
from torch.utils import _pytree
from torch.utils._device import DeviceContext
from torch.utils._python_dispatch import (
    TorchDispatchMode,
    _disable_current_modes,
    is_traceable_wrapper_subclass,
)

__all__ = ["is_fake"]

_F = TypeVar("_F", bound=Callable[..., object])
Operator: TypeAlias = "torch._ops.OpOverload[..., Any]"

tree_leaves = _pytree.tree_leaves
register_namedtuple = _pytree._register_namedtuple

# The device

NPU_DEVICE_TYPE = int(torch._C._autograd.DeviceType.PrivateUse1.value)
AcceleratorGraph = torch._C._acceleratorGraph  # the public subclass takes its pool when it is made


def register_device_module(name: str, module: ModuleType) -> None:
    torch._register_device_module(name, module)


def allocator_statistics(device: int) -> dict[str, Any]:
    return torch._C._accelerator_getDeviceStats(device)


def has_gpu() -> bool:
    """A build of torch has the counter of a kind only if it supports that kind."""
    return any(getattr(torch._C, f"_{kind}_getDeviceCount", int)() for kind in ("cuda", "xpu"))


def loss_scale(scaler: torch.amp.GradScaler) -> Tensor | None:
    """None if disabled, or before the first step. Unlike `get_scale`, it makes no host wait."""
    return scaler._scale if scaler.is_enabled() else None


def found_overflow(scaler: torch.amp.GradScaler, optimizer: torch.optim.Optimizer) -> bool:
    """Whether the scaler met an infinite gradient in this step. It makes the host wait."""
    return any(flag.item() for flag in scaler._found_inf_per_device(optimizer).values())


def unscales_by_itself(optimizer: torch.optim.Optimizer) -> bool:
    return getattr(optimizer, "_step_supports_amp_scaling", False)


def npu_backends() -> list[tuple[torch.distributed.ProcessGroup, Any]]:
    """The groups that are not destroyed and take npu tensors, each with its backend for them."""
    npu, groups = torch.device("npu"), list(torch.distributed.distributed_c10d._world.pg_names)
    return [(group, group._get_backend(npu)) for group in groups if npu in group._device_types]


# Tracing


def is_operator(target: object) -> TypeGuard[Operator]:
    return isinstance(target, torch._ops.OpOverload)


def is_aten_kernel(operator: Any) -> bool:
    """False for higher-order operators, and for those that only TorchScript knows."""
    is_aten = is_operator(operator) and operator.namespace == "aten"
    return is_aten and torch._C._dispatch_has_kernel(operator.name())


def names_of(operator: Operator) -> tuple[str, str]:
    return operator._schema.name, operator._schema.overload_name


def is_contiguous(tensor: Tensor) -> bool:
    """False where that depends on a symbol's unknown value."""
    return torch._prims_common.is_contiguous_or_false(tensor)


def map_tensors(function: Callable[[Tensor], Tensor], tree: Any) -> Any:
    return _pytree.tree_map_only(Tensor, function, tree)


def constant_in_graphs(function: _F) -> _F:
    """`torch.compiler.assume_constant_result`, without its slow import of Dynamo."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def skipped_by_dynamo(function: _F, *, recursive: bool = False) -> _F:
    """`torch.compiler.disable`, without its slow import of Dynamo."""
    frames: Any = torch._C._dynamo.eval_frame
    callees = frames._FrameAction.SKIP if recursive else frames._FrameAction.DEFAULT
    strategy = frames._FrameExecStrategy(frames._FrameAction.SKIP, callees)
    frames.set_code_exec_strategy(function.__code__, strategy)
    return function


def hidden_from_dynamo(function: _F) -> _F:
    """The same, for all that the function calls too."""
    return skipped_by_dynamo(function, recursive=True)


def breaks_graphs(function: _F, reason: str) -> _F:
    """Like `hidden_from_dynamo`, and a compiled caller ends its graph rather than trace it."""
    vars(function).update(_torchdynamo_disable=True, _torchdynamo_disable_msg=reason)
    return hidden_from_dynamo(function)


class DispatchMode(TorchDispatchMode):
    """One whose first call does not import Dynamo. Hide its `__torch_dispatch__` yourself."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


def has_function_mode() -> bool:
    """Whether a torch function mode is on. A default device concerns only factories."""
    return torch._C._is_torch_function_mode_enabled() and not all(
        isinstance(mode, DeviceContext) for mode in _get_current_function_mode_stack()
    )


# The dispatcher

below_autograd = torch._C._AutoDispatchBelowAutograd
below_version_counting = torch._C._AutoDispatchBelowADInplaceOrView
without_torch_function = torch._C.DisableTorchFunction
is_functional = torch._is_functional_tensor


def is_wrapper(tensor: Tensor) -> bool:
    """Whether a tensor stands for another, under `torch.func` or in a subclass like DTensor."""
    is_transformed = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    return is_transformed or is_traceable_wrapper_subclass(tensor)


def call_composite(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    """Runs torch's implicit composite of an operator, although the device has a kernel for it."""
    return operator._op_dk(torch.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def call_on_meta_twins(operator: Operator, *args: Any, **kwargs: Any) -> None:
    """Calls the npu kernel with meta tensors of the traced sizes, if those are known."""

    def numbers(sizes: Any) -> list[Any]:
        return [each.node.hint if isinstance(each, torch.SymInt) else each for each in sizes]

    def twin(tensor: Tensor) -> Tensor:
        sizes, strides = numbers(tensor.shape), numbers(tensor.stride())
        return torch.empty_strided(sizes, strides, dtype=tensor.dtype, device="meta")

    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
    if all(None not in numbers((*each.shape, *each.stride())) for each in tensors):
        with _disable_current_modes():
            args, kwargs = map_tensors(twin, (args, kwargs))
            operator._op_dk(torch.DispatchKey.PrivateUse1, *args, **kwargs)


def math_attention(*args: Any, **kwargs: Any) -> Tensor:
    return torch._scaled_dot_product_attention_math(*args, **kwargs)[0]


def arguments_of(operator: Operator) -> list[torch.Argument]:
    return operator._schema.arguments


def parse_schema(text: str) -> torch.FunctionSchema:
    return torch._C.parse_schema(text)


def type_in_schema(argument: Any) -> str:
    """Such as "SymInt[]?"."""
    spelling: str = argument.real_type.str()
    return spelling


def is_defined(name: str) -> bool:
    """Whether any overload has this name, which includes the namespace."""
    return bool(torch._C._jit_get_schemas_for_operator(name))


def destroy(library: torch.library.Library) -> None:
    library._destroy()


def when_functionalized(
    operator: Operator, replacement: Callable[..., Any], library: torch.library.Library
) -> None:
    """Makes `torch.compile` and `torch.export` trace `replacement` in place of the operator."""

    def rule(mode: Any, _operator: Any, _types: Any, args: Any, kwargs: Any) -> Any:
        with mode:
            return replacement(*args, **kwargs)

    torch.library.register_torch_dispatch(operator, FunctionalTensorMode, rule, lib=library)


def has_kernel(operator: Operator, key: str) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key)


def register_fake(
    operator: Operator, fake: Callable[..., Any], library: torch.library.Library
) -> None:
    """`torch.library.register_fake`, without its slow search for the caller's source."""
    simple_registry.singleton.find(operator.name()).fake_impl.register(
        fake, fake.__module__, library
    )


def autograd_kernel(
    operator: Operator, backward: Callable[..., Any], setup_context: Callable[..., None]
) -> Callable[..., Any]:
    """The kernel that `torch.library.register_autograd` would register. It takes a key set."""
    info: Any = SimpleNamespace(_backward_fn=backward, _setup_context_fn=setup_context)
    return make_autograd_impl(operator, info)


def without_functionalization() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(torch.DispatchKey.Functionalize))


def replace_functional(tensor: Tensor, value: Tensor) -> None:
    """Makes `value` the next version of a functional tensor, and so of its views and its base."""
    torch._functionalize_replace(tensor, torch._from_functional_tensor(value))
    torch._functionalize_commit_update(tensor)
    torch._functionalize_sync(tensor)


# Autograd

any_requires_grad = torch._C._any_requires_grad


def in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def version_of(tensor: Tensor) -> int | None:
    """Counts the writes to a tensor, unless it is an inference tensor."""
    return None if tensor.is_inference() else tensor._version


def base_of(tensor: Tensor) -> Tensor:
    return tensor if tensor._base is None else tensor._base


def is_untracked_view(tensor: Tensor) -> bool:
    """Whether this is a view that autograd cannot follow a write through."""
    autograd: Any = torch._C._autograd
    return (
        tensor._is_view() and autograd._get_creation_meta(tensor) != autograd.CreationMeta.DEFAULT
    )
