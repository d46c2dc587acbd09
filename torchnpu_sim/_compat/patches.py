"""The table of all that `import torchnpu_sim` replaces in torch, where torch offers no hook.

tests/compat/test_patches.py shows each fault without its patch, so it fails when one can go.
A plan has more, in torchnpu_sim/_plan/patches.py.
"""

import logging
import pkgutil
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._rules import without_chip_rules
from . import (
    allocator,
    backward,
    compiling,
    distributed,
    fakes,
    flex_attention,
    meta,
    modules,
    namespace,
    sharing,
    tensors,
)


class Patch(NamedTuple):
    target: str  # "module:attribute", where the attribute may be dotted
    replace: Callable[[Any], Any]  # from the target's value to its new one
    reason: str  # what goes wrong without it


PATCHES = (
    Patch(
        "torch._tensor_str:_str",
        tensors.print_without_rules,
        "printing computes on the device, with the cast to float64 that a chip demotes",
    ),
    Patch(
        "torch.testing._comparison:TensorLikePair.compare",
        without_chip_rules,
        "assert_close computes on the device, where the chip's rules would judge it",
    ),
    Patch(
        "torch:UntypedStorage._byteswap",
        tensors.byteswap_on_host,
        "byteswap dereferences the device address",
    ),
    Patch(
        "torch:Tensor.__dlpack_device__",
        tensors.name_dlpack_device,
        "DLPack knows the device only under its name before the renaming",
    ),
    Patch(
        "torch.nn.parameter:UninitializedTensorMixin._allowed_methods",
        tensors.allow_npu_method,
        "Module.npu() cannot move a lazy module, though Module.cuda() can",
    ),
    Patch(
        "torch.utils.deterministic:_Deterministic.fill_uninitialized_memory",
        tensors.note_choice_of_fill,
        "new npu tensors are never filled, since torch_npu waits for this to be assigned",
    ),
    Patch(
        "torch.nn:Module.npu",
        modules.expect_device_index,
        "a device in place of an index, which torch_npu rejects, goes unreported",
    ),
    Patch(
        "torch.nn:Module.to",
        modules.format_only_rank_four,
        "channels-last is refused for weights of rank 5, where torch_npu ignores it",
    ),
    Patch(
        "torch.nn.attention.flex_attention:_validate_device",
        flex_attention.accept_npu,
        "flex_attention accepts a fixed list of devices only",
    ),
    Patch(
        "torch._higher_order_ops.flex_attention:flex_attention",
        flex_attention.autocast_operands,
        "flex_attention has no kernel for the npu's autocast",
    ),
    Patch(
        "torch._higher_order_ops.flex_attention:flex_attention_backward",
        flex_attention.ignore_autocast,
        "flex_attention's backward pass has no kernel for the npu's autocast",
    ),
    Patch(
        "torch:ops.aten._jagged_to_padded_dense_forward.default",
        meta.check_meta_operands,
        "npu values with meta offsets give an uninitialised npu tensor",
    ),
    Patch(
        "torch.autograd:_engine_run_backward",
        backward.discard_tasks_after_errors,
        "a backward pass that raises holds device memory until the next one",
    ),
    Patch(
        "torch.autograd.graph:_engine_run_backward",
        backward.discard_tasks_after_errors,
        "tracing a backward pass leaves this function in place of the patched one above",
    ),
    Patch(
        "torch:_TorchCompileInductorWrapper.__call__",
        compiling.compile_without_inductor,
        "torch.compile's default backend cannot generate code for an npu",
    ),
    Patch(
        "torch._subclasses.fake_tensor:FakeTensorMode.dispatch",
        fakes.predict_the_chip,
        "a traced graph expects the CPU's strides and dtypes, and views what a chip cannot",
    ),
    Patch(
        "torch._subclasses.functional_tensor:FunctionalTensorMode.__torch_dispatch__",
        fakes.keep_written_strides,
        "in a traced graph, an in-place operator makes its operand contiguous",
    ),
    Patch(
        "torch._subclasses.fake_tensor:FakeTensorDeviceMismatchError.__init__",
        fakes.count_mismatches,
        "mixed devices in a compiled function go unreported, since the call never runs",
    ),
    Patch(
        "torch._prims_common:suggest_memory_format",
        fakes.suggest_contiguous,
        "a traced interpolate asks for channels-last, which a chip refuses and nobody named",
    ),
    Patch(
        "torch:ops.aten.scaled_dot_product_attention.default",
        compiling.decompose_attention_as_a_chip,
        "an exported graph decomposes attention with the CPU's strides, and a later view fails",
    ),
    Patch(
        "torch._prims.rng_prims:run_and_save_rng_state",
        compiling.save_npu_rng_state,
        "a compiled checkpoint saves random states for a fixed list of devices only",
    ),
    Patch(
        "torch._prims.rng_prims:run_with_rng_state",
        compiling.restore_npu_rng_state,
        "a compiled checkpoint restores random states for a fixed list of devices only",
    ),
    Patch(
        "torch.distributed.distributed_c10d:_new_process_group_helper",
        distributed.set_default_backend,
        "once any plug-in backend is registered, a group can lack its default backend, and warns",
    ),
    Patch(
        "torch.distributed.device_mesh:split_group",
        distributed.create_instead_of_splitting,
        "after `device_id=`, a device mesh splits the default group, which hccl cannot do",
    ),
    Patch(
        "torch.distributed:gather",
        distributed.report_newer_arguments,
        "`group_dst=` goes unreported, though torch_npu rejects it",
    ),
    Patch(
        "torch.distributed:gather_object",
        distributed.report_newer_arguments,
        "`group_dst=` goes unreported, though torch_npu rejects it",
    ),
    Patch(
        "torch._C:_accelerator_setAllocatorSettings",
        allocator.configure_npu_too,
        "torch's own way to set the allocator's options does not reach the npu",
    ),
    Patch(
        "torch:ops.npu.__class__",
        namespace.report_missing_operators,
        "a look-up of an operator that only the real torch_npu has goes unreported",
    ),
    Patch(
        "torch.multiprocessing.reductions:reduce_storage",
        sharing.refuse_npu_storage,
        "sending an npu tensor to another process fails obscurely, or leaves the receiver waiting",
    ),
)


def apply(patches: Iterable[Patch] = PATCHES) -> None:
    """Applies each patch whose target this torch has, and logs the others."""
    for target, replace, reason in patches:
        module, _, path = target.partition(":")
        parents, _, name = path.rpartition(".")
        try:
            owner = pkgutil.resolve_name(f"{module}:{parents}")
            setattr(owner, name, replace(getattr(owner, name)))
        except (ImportError, AttributeError, KeyError) as error:
            logging.getLogger("torchnpu_sim").warning(
                "torchnpu_sim cannot patch %s (%r). Without the patch, %s.", target, error, reason
            )
